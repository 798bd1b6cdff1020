// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The steps of a walk over a CPython thread's frames. It is C, as the kernel unwinder takes them at each sample, and
// the recorder for a thread that was asleep before. Nothing that is read is trusted, and no step loops.
#pragma once

#include "sonde/bpf/mix_word.h"
#include "sonde/bpf/python_types.h"

enum { kPythonBlockBytes = 256 + 8, kFrameWindowBytes = 2048 };

struct PythonWalk {
  struct PythonLayout layout;
  const void* memory;  // for read_python()
  __u64 process;       // tells its code from another's at the same address
  __u64 interpreter, thread, next_thread, thread_id;
  __u64 frame;      // the next to read
  __u64 code_type;  // once it has been checked
  __u64 count;
  char block[kPythonBlockBytes];  // the thread or code that was read last
  __u64 window_start, window_size;
  char window[kFrameWindowBytes + kPythonBlockBytes];  // of frames
  struct PythonFrame frames[kMostPythonFrames];
  struct PythonCode code;
};

// The includer's. It returns 0 where it has read all.
static inline int read_python(const struct PythonWalk* walk, void* to, __u32 size, __u64 from);

#define PYTHON_STEP static inline __attribute__((always_inline))

// What all versions share.
enum { kObjectType = 8, kObjectSize = 16, kTypeSize = 32, kStringHash = 24, kStringState = 32, kBytesStart = 32 };
enum { kStringWidthShift = 2, kStringWidthMask = 7, kStringIsCompact = 1 << 5, kStringIsAscii = 1 << 6 };
enum { kOwnedByCStack = 3 };

// 0 where it cannot be read.
PYTHON_STEP __u64 python_word(const struct PythonWalk* walk, __u64 address) {
  __u64 word = 0;
  return read_python(walk, &word, sizeof word, address) == 0 ? word : 0;
}

PYTHON_STEP __u64 python_word_in(const char* bytes, __u8 offset) {
#ifdef __bpf__
  return *(const __u64*)(bytes + offset);  // a copy would go byte by byte
#else
  __u64 word;
  __builtin_memcpy(&word, bytes + offset, sizeof word);
  return word;
#endif
}

PYTHON_STEP __u64 python_field(const struct PythonWalk* walk, __u8 offset) {
  return python_word_in(walk->block, offset);
}

// Leaves `frame` at the thread's innermost, and at 0 where it runs no Python.
PYTHON_STEP int read_python_thread(struct PythonWalk* walk, __u64 thread) {
  const struct PythonLayout* layout = &walk->layout;
  if (read_python(walk, walk->block, layout->thread_bytes, thread) != 0) return 0;
  walk->thread = thread;
  walk->next_thread = python_field(walk, layout->next_thread);
  walk->thread_id = python_field(walk, layout->thread_id);
  walk->frame = python_field(walk, layout->thread_frame);
  return 1;
}

// Once the thread has been chosen.
PYTHON_STEP void enter_python_thread(struct PythonWalk* walk) {
  if (walk->layout.has_c_frame) walk->frame = python_word(walk, walk->frame + walk->layout.frame_in_c_frame);
  walk->count = 0;
  walk->code_type = 0;
  walk->window_size = 0;
}

PYTHON_STEP void begin_python_threads(struct PythonWalk* walk, __u64 runtime) {
  walk->interpreter = python_word(walk, runtime + walk->layout.first_interpreter);
  walk->next_thread = 0;
}

// Of every interpreter in turn, newest first. False after the last.
PYTHON_STEP int next_python_thread(struct PythonWalk* walk) {
  if (walk->next_thread) return read_python_thread(walk, walk->next_thread);
  if (!walk->interpreter) return 0;
  const __u64 first = python_word(walk, walk->interpreter + walk->layout.first_thread);
  walk->interpreter = python_word(walk, walk->interpreter + walk->layout.next_interpreter);
  walk->thread_id = 0;
  return !first || read_python_thread(walk, first);
}

// By its type's size. The type's name is among the file's constants, which a forked child may not have in memory.
PYTHON_STEP int is_python_code(struct PythonWalk* walk) {
  const __u64 type = python_field(walk, kObjectType);
  if (type == walk->code_type) return type != 0;
  if (python_word(walk, type + kTypeSize) != walk->layout.code_size) return 0;
  walk->code_type = type;
  return 1;
}

// Freed code leaves its address to the next, and often those of its parts too. Where it has no number of its own,
// the hash of its name tells them apart.
PYTHON_STEP __u64 python_code_key(const struct PythonWalk* walk, __u64 code) {
  const struct PythonLayout* layout = &walk->layout;
  __u64 key = mix_word(walk->process, code);
  key = mix_word(key, python_field(walk, layout->code_name));
  key = mix_word(key, python_field(walk, layout->code_file));
  key = mix_word(key, python_field(walk, layout->code_lines));
  key = mix_word(key, (__u32)python_field(walk, layout->code_first_line));
  if (layout->code_number) return mix_word(key, (__u32)python_field(walk, layout->code_number)) | 1;
  return mix_word(key, python_word(walk, python_field(walk, layout->code_short_name) + kStringHash)) | 1;
}

// A read costs nearly as much for a word as for a kilobyte, and since 3.11 most callers lie just below their callees.
PYTHON_STEP int read_frame_window(struct PythonWalk* walk) {
  const struct PythonLayout* layout = &walk->layout;
  const __u64 known = walk->frame - walk->window_start;
  if (known < walk->window_size && walk->window_size - known >= layout->frame_bytes) return 1;
  const __u64 below = layout->has_inline_code ? walk->frame % kFrameWindowBytes : 0;  // so within its page
  walk->window_start = walk->frame - below;
  walk->window_size = below + layout->frame_bytes;
  return read_python(walk, walk->window, below + layout->frame_bytes, walk->window_start) == 0;
}

// Adds the next frame, and leaves its code in the block. False where it makes no sense.
PYTHON_STEP int read_python_frame(struct PythonWalk* walk, struct PythonFrame* frame) {
  const struct PythonLayout* layout = &walk->layout;
  if (!read_frame_window(walk)) return 0;
  const char* bytes = walk->window + (walk->frame - walk->window_start) % kFrameWindowBytes;
  const __u64 code = python_word_in(bytes, layout->frame_code);
  const __u64 position = python_word_in(bytes, layout->frame_position);
  const __u8 mark = bytes[layout->frame_entry];
  walk->frame = python_word_in(bytes, layout->previous_frame);
  ++walk->count;
  frame->code = 0;
  frame->position = (__s32)(layout->has_inline_code ? position - code - layout->code_size : position);
  frame->is_entry = layout->entries == kEveryFrameIsEntry || (layout->entries == kEntriesHaveFlag && mark);
  if (layout->entries == kEntriesAreShims && mark == kOwnedByCStack) {
    frame->is_entry = 1;
    return 1;
  }
  if (read_python(walk, walk->block, layout->code_bytes, code) != 0 || !is_python_code(walk)) return 0;
  frame->code = python_code_key(walk, code);
  return 1;
}

// Keeps the end of one that is too long, as that says most of a path or a qualified name.
PYTHON_STEP int read_python_text(const struct PythonWalk* walk, __u64 string, char* to, __u32 room,
                                 struct PythonText* text) {
  const __u8 state = python_word(walk, string + kStringState);
  __u64 data = string + (state & kStringIsAscii ? walk->layout.ascii_bytes : walk->layout.compact_bytes);
  if (!(state & kStringIsCompact)) data = python_word(walk, string + walk->layout.compact_bytes);
  text->width = state >> kStringWidthShift & kStringWidthMask;
  const __u64 whole = python_word(walk, string + kObjectSize) * text->width;
  __u64 size = whole < room ? whole : room;
  asm volatile("" : "+r"(size));  // keeps the compiler from dropping the check that the verifier needs
  if (text->width == 0 || size > room) return 0;
  text->size = size;
  return read_python(walk, to, size, data + whole - size) == 0;
}

// Of the code in the block. Returns how much of `code` there is to send, which is 0 where its names cannot be read.
PYTHON_STEP __u64 describe_python_code(struct PythonWalk* walk, __u64 key) {
  const struct PythonLayout* layout = &walk->layout;
  struct PythonCode* code = &walk->code;
  code->minor_version = layout->minor_version;
  code->first_line = python_field(walk, layout->code_first_line);
  code->key = key;
  if (!read_python_text(walk, python_field(walk, layout->code_name), code->name, sizeof code->name, &code->name_text) ||
      !read_python_text(walk, python_field(walk, layout->code_file), code->file, sizeof code->file, &code->file_text))
    return 0;
  const __u64 lines = python_field(walk, layout->code_lines);
  __u64 size = python_word(walk, lines + kObjectSize);
  asm volatile("" : "+r"(size));
  if (size > sizeof code->lines || read_python(walk, code->lines, size, lines + kBytesStart) != 0) size = 0;
  code->lines_size = size;
  return __builtin_offsetof(struct PythonCode, lines) + size;
}
