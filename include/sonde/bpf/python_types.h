// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the kernel unwinder and the recorder tell each other about Python.
//
// A frame is reported as a key for its code object. Code is freed, and its process may be gone before the recorder can
// look, so the first sight of a key also gives the code's names and lines.
#pragma once

#include <linux/types.h>

enum { kMostPythonFrames = 1024, kMostPythonThreads = 4096 };
enum { kLongestPythonName = 256, kLongestPythonPath = 768, kLongestLineTable = 16 << 10 };

// How to tell the outermost of the frames that one call of the interpreter's C loop is running.
enum PythonEntries {
  kEveryFrameIsEntry,
  kEntriesHaveFlag,
  kEntriesAreShims,  // frames of no function, whose owner is the C stack
};

// Where one version has its fields, in bytes. Those of a __u8 lie within a block that is read at once.
struct PythonLayout {
  __u16 first_interpreter;               // in the runtime
  __u16 next_interpreter, first_thread;  // in an interpreter
  __u8 thread_bytes, next_thread, thread_id, thread_frame;
  __u8 has_c_frame, frame_in_c_frame;  // `thread_frame` then leads to a structure on the C stack
  __u8 frame_bytes, previous_frame, frame_code, frame_position, frame_entry, entries;
  __u8 code_bytes, code_name, code_short_name, code_file, code_lines, code_first_line;
  __u8 code_size;
  __u8 code_number;                 // which counts the code objects that have been made; 0 where they have none
  __u8 has_inline_code;             // which follows a code object, and into which a frame's position points
  __u8 ascii_bytes, compact_bytes;  // the headers of strings
  __u8 minor_version;
};

// One file with an interpreter in it.
struct PythonBuild {
  __u64 size;  // 0 in a slot that is free
  __s64 modified_at;
  __u64 loop_offset;      // in the file, of the interpreter's loop
  __u64 loop_to_runtime;  // in memory, from there to _PyRuntime
  struct PythonLayout layout;
};

struct PythonFrame {
  __u64 code;  // its key; 0 for a shim
  __s32 position;
  __u32 is_entry;
};

struct PythonText {
  __u16 size;   // in bytes
  __u16 width;  // of a character
};

// Sent up to the end of the line table.
struct PythonCode {
  __u16 outcome;  // for the kernel unwinder
  __u16 minor_version;
  __u32 first_line;
  __u64 key;
  struct PythonText name_text, file_text;
  __u32 lines_size;  // 0 where they could not be read whole
  char name[kLongestPythonName], file[kLongestPythonPath], lines[kLongestLineTable];
};
