// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The raw data of the tracepoints that the programs for locks and for wakers pass for.
#pragma once

#include <linux/types.h>

// Made-up ids, far above the kernel's own.
enum { kLockWaitId = 0xff40, kLockReleaseId = 0xff41, kWakerId = 0xff42 };

enum LockEvent { kLockWaitEvent, kLockReleaseEvent };

struct TracepointHeader {
  __u16 type;
  __u8 flags, preempt_count;
  __s32 tid;
};

struct LockWaitRecord {
  struct TracepointHeader header;
  __u64 address, duration;
  __u64 inode, offset;  // of a futex in memory that processes share; the inode is otherwise 0
  __u32 device;
  __u32 flags;  // see sonde/bpf/lock_flags.h
  __s64 result;
};

// The current thread wakes another.
struct WakingRecord {
  struct TracepointHeader header;
  __u64 address;  // of the lock that the other waits for, if that is what this is about
  __s32 woken;
  __u32 is_traced;  // the current one
  char comm[16];    // likewise
};
