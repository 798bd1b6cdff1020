// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The raw data of the scheduler's events, as sched.bpf.c writes it and sched_events.cpp describes it.
#pragma once

#include "wait_types.h"

enum SchedKind { kSchedSwitch, kSchedWakeup, kSchedWakeupNew, kSchedRuntime, kSchedMigration, kSchedKinds };

// The made-up tracepoint id of the first kind, far above the kernel's own.
enum { kFirstSchedId = 0xfd00 };
enum { kSchedNameBytes = 16, kSchedNotTraced = -1 };
struct SchedTask {
  char name[kSchedNameBytes];
  __s32 tid, priority;
};

struct SchedSwitch {
  struct TracepointHeader header;
  // Switches between tasks that are not traced are not reported. Where there were some since this CPU's last report,
  // these say how long the task that came in then kept the CPU, and how long `previous` has had it. Otherwise 0.
  __u64 first_ran, previous_ran;
  // The kernel's own account of a traced `previous`, as in /proc/PID/schedstat, or 0 where it keeps none: its turns and
  // the sum of its delays so far. And where the program was not run for the switch to it, the length of this turn.
  __u64 turns, delayed, unseen_turn;
  __u64 next_turns;              // likewise, before this one
  __s32 previous_pid, next_pid;  // or kSchedNotTraced
  struct SchedTask previous;
  __s64 previous_state;
  struct SchedTask next;
};

struct SchedWaker {
  char name[kSchedNameBytes];  // empty, where it is not known
  __s32 tid;                   // or kSchedNotTraced, there and outside our PID namespace
  __u32 flags;
};

struct SchedWakeup {
  struct TracepointHeader header;
  __u64 turns;  // as in SchedSwitch
  struct SchedWaker waker;
  struct SchedTask task;
  __s32 target_cpu;
};

struct SchedRuntime {
  struct TracepointHeader header;
  struct SchedTask task;
  __u64 runtime;
};

struct SchedMigration {
  struct TracepointHeader header;
  struct SchedTask task;
  __s32 from_cpu, to_cpu;
};
