// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reads the Python frames of the current thread.
//
// The recorder lists the builds of CPython that it has met, by their files. A process is known to run one when the
// native walk enters such a file, or else by a hint: an address that was in one before, and is checked each time. So a
// new process, or a forked worker, has its frames from its first sample.
#pragma once

#include "long_copy.bpf.h"
#include "mappings.bpf.h"
#include "sonde/bpf/python_walk.h"

static inline int read_python(const struct PythonWalk* walk, void* to, __u32 size, __u64 from) {
  return bpf_probe_read_user(to, size, (void*)from);
}

enum { kDescribedCodes = 8192, kRememberedThreads = 256 };

struct PythonReader {
  __u64 loop;     // the address of the interpreter's; 0 until its file has been met
  __u64 runtime;  // that of _PyRuntime
  __u64 thread_pointer;
  __u64 is_found;
  __u64 threads[kRememberedThreads];
  __u32 described[kDescribedCodes];  // through this CPU's ring, so before any sample that needs it
  struct PythonWalk walk;
};

struct PythonContext {
  struct PythonReader* reader;
  struct SharedPython* shared;
  void* program_context;
};

static __noinline void look_for_python(struct PythonReader* reader, const struct SharedPython* shared,
                                       const struct Region* region) {
  if (!region->file.size) return;
  for (__u32 probe = 0; probe < kPythonBuildProbes; ++probe) {
    const struct PythonBuild* build = &shared->builds[python_build_slot(region->file.size, probe)];
    if (build->size != region->file.size || build->modified_at != region->file.modified_at) continue;
    if (build->loop_offset - region->offset >= region->size) return;
    reader->loop = region->start + build->loop_offset - region->offset;
    reader->runtime = reader->loop + build->loop_to_runtime;
    reader->walk.layout = build->layout;
    return;
  }
}

// A thread's id is the address of its C library's data, at or just below the thread pointer.
static __always_inline int is_running_thread(struct PythonReader* reader) {
  enum { kLargestThreadData = 4096 };
  struct PythonWalk* walk = &reader->walk;
  if (!walk->thread_id || reader->thread_pointer - walk->thread_id >= kLargestThreadData) return 0;
  enter_python_thread(walk);
  reader->is_found = walk->frame != 0;
  return reader->is_found;
}

static long try_python_thread(__u32 turn, struct PythonContext* context) {
  return !next_python_thread(&context->reader->walk) || is_running_thread(context->reader);
}

static __always_inline void describe_if_new(struct PythonContext* context, __u64 key) {
  struct PythonWalk* walk = &context->reader->walk;
  __u32* described = &context->reader->described[(key >> 1) % kDescribedCodes];
  const __u32 mark = (key >> 32) + context->shared->generation;
  if (*described == mark) return;
  __u64 size = describe_python_code(walk, key);
  asm volatile("" : "+r"(size));
  if (size == 0 || size > sizeof walk->code) return;
  walk->code.outcome = kNoWalkButPythonCode;
  if (bpf_perf_event_output(context->program_context, &reports, BPF_F_CURRENT_CPU, &walk->code, size) == 0)
    *described = mark;
}

static long take_python_frame(__u32 depth, struct PythonContext* context) {
  struct PythonWalk* walk = &context->reader->walk;
  struct PythonFrame* frame = &walk->frames[depth % kMostPythonFrames];
  if (!read_python_frame(walk, frame)) {
    walk->count = 0;
    return 1;
  }
  if (frame->code) describe_if_new(context, frame->code);
  return walk->frame == 0;
}

// Leaves the frames in the reader's walk, and returns how many there are.
static __always_inline __u64 read_python_frames(struct PythonContext* context) {
  struct PythonReader* reader = context->reader;
  struct PythonWalk* walk = &reader->walk;
  walk->process = mix_word(0, bpf_get_current_pid_tgid() >> 32);
  reader->is_found = 0;
  __u64* remembered = &reader->threads[mix_word(walk->process, reader->thread_pointer) % kRememberedThreads];
  if (!read_python_thread(walk, *remembered) || !is_running_thread(reader)) {
    begin_python_threads(walk, reader->runtime);
    bpf_loop(kMostPythonThreads, try_python_thread, context, 0);
  }
  if (!reader->is_found) return 0;
  bpf_loop(kMostPythonFrames, take_python_frame, context, 0);
  *remembered = walk->count ? walk->thread : 0;
  return walk->count;
}
