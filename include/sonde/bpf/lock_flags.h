// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What sort of lock a thread waited for.
#pragma once

enum LockFlag {
  // Those of the kernel's lock:contention_begin.
  kLockSpins = 1 << 0,
  kLockToRead = 1 << 1,
  kLockToWrite = 1 << 2,
  kLockIsRealTime = 1 << 3,
  kLockIsPerCpu = 1 << 4,
  kLockIsMutex = 1 << 5,
  kKernelLockFlags = (1 << 6) - 1,
  // Ours.
  kLockIsFutex = 1 << 16,
  kLockHasPlainWait = 1 << 17,  // FUTEX_WAIT
  kLockIsOfMappings = 1 << 18,  // the process's mmap_lock
  kLockIsOfSignals = 1 << 19,   // its siglock
};

// Its waiter keeps the CPU, and holds up others for as long as we take over it.
static inline int is_spinning_lock(unsigned flags) { return (flags & (kLockSpins | kLockIsMutex)) == kLockSpins; }
