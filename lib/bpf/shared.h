// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the BPF programs and their loader must agree on.
#pragma once

#include <linux/types.h>

enum FileIoKind { kFileRead, kFileWrite, kFileFailure, kFileSync, kFileIoKinds };

// The made-up tracepoint id of the first kind, far above the kernel's own.
enum { kFirstFileIoId = 0xff00 };

// A tracepoint's raw data. The path follows it.
struct FileIoRecord {
  __u16 type;
  __u8 flags, preempt_count;
  __s32 tid;
  __u64 duration;
  __u64 inode;
  __u32 device;
  __u32 path_location;  // length << 16 | offset
  __s64 position;
  union {
    __u64 bytes;
    struct {
      __u32 error, is_write;
    } failure;
    struct {
      __u32 error, only_data;
    } sync;
  };
};

enum { kNoTaskId = -1 };

enum TaskState { kTaskIgnored, kTaskTraced, kTaskTracedAfterExec };

struct TaskMark {
  __u64 state;
  __u64 call_began;
  __s32 call_number;
  __u32 call_id;  // see sonde/bpf/call_types.h
};

// What precedes raw data in the direct ring: the fields that a perf event would have added.
struct DirectHeader {
  __u64 time, ip;
  __u32 pid, tid;
  __u32 cpu, event;
};

struct TracerSettings {
  __u32 cpu_count;
  __u32 trace_everyone;
  __u32 follow_children;
  __u32 direct;
  __u32 option;
  __u32 pid_namespace;  // its inode, or 0 to use the host's ids
};
