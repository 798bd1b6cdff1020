// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The system call that the current task is making, for 64-bit programs and 32-bit ones.
#pragma once

#include "task_ids.bpf.h"

enum { kArgumentRegisters = 6 };

#ifdef SONDE_BPF_X86
#define CALL_NUMBER(registers) ((registers)->orig_ax)
#define CALLER(registers) ((registers)->ip)

static __always_inline int is_32_bit_call(struct task_struct* task) {
  enum { kCompatibleCall = 2 };
  return (task->thread_info.status & kCompatibleCall) != 0;
}

static __always_inline void read_arguments(__u64* to, const struct pt_regs* from, int is_32_bit) {
  if (is_32_bit) {
    const __u64 narrow[] = {(__u32)from->bx, (__u32)from->cx, (__u32)from->dx,
                            (__u32)from->si, (__u32)from->di, (__u32)from->bp};
    __builtin_memcpy(to, narrow, sizeof narrow);
    asm volatile("");  // the verifier refuses a load whose offset depends on the path
    return;
  }
  const __u64 wide[] = {from->di, from->si, from->dx, from->r10, from->r8, from->r9};
  __builtin_memcpy(to, wide, sizeof wide);
}
#else
#define CALL_NUMBER(registers) ((registers)->syscallno)
#define CALLER(registers) ((registers)->pc)

static __always_inline int is_32_bit_call(struct task_struct* task) {
  enum { kThreadIs32Bit = 1 << 22 };
  return (task->thread_info.flags & kThreadIs32Bit) != 0;
}

static __always_inline void read_arguments(__u64* to, const struct pt_regs* from, int is_32_bit) {
  const __u64 mask = is_32_bit ? (__u32)-1 : (__u64)-1;
  const __u64 values[] = {from->orig_x0, from->regs[1], from->regs[2], from->regs[3], from->regs[4], from->regs[5]};
  for (int index = 0; index < kArgumentRegisters; ++index) to[index] = values[index] & mask;
}
#endif

// Null for a task that is not traced.
static __always_inline struct TaskMark* mark_if_traced(struct task_struct* task) {
  struct TaskMark* own = mark_of(task);
  if (!is_traced(task, own)) return 0;
  return own ? own : start_tracing(task);
}
