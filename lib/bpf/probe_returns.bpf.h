// SPDX-License-Identifier: MIT OR GPL-2.0-only
// While a call with a uretprobe is under way, the stack has the address of the kernel's trampoline in place of its
// return address. This puts the real ones back in what has been read of the stack. On AArch64 the kernel does not know
// where a return address is kept, so there it does nothing.
//
// It takes the kernel 10 ms more to check a program with this, so only one that defines RESTORES_RETURNS has it.
#pragma once

#include "kernel_types.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct return_instance {
  unsigned long stack, orig_ret_vaddr;
  struct return_instance* next;
};

struct uprobe_task {
  struct return_instance* return_instances;
};

struct task_struct___probed {
  struct uprobe_task* utask;
};

struct xol_area {
  unsigned long vaddr;
};

struct uprobes_state {
  struct xol_area* xol_area;
};

struct mm_struct___probed {
  struct uprobes_state uprobes_state;
};

#pragma clang attribute pop

#if defined(RESTORES_RETURNS) && defined(SONDE_BPF_X86)
enum { kRestoresReturns = 1 };
#else
enum { kRestoresReturns = 0 };
#endif

enum { kMostProbedReturns = 64, kLargestRestoredRead = 4096 };

struct ProbedReturns {
  __u64 first;  // the innermost return_instance; 0 for none
  __u64 trampoline;
  __u64 next, from, size;  // of the read that is being restored
  __u64 word;              // for a read of one
};

struct Restoring {
  struct ProbedReturns* returns;
  char* copy;
};

static __always_inline void find_probed_returns(struct ProbedReturns* returns, struct task_struct* task) {
  returns->first = 0;
  const struct task_struct___probed* probed = (void*)task;
  if (!kRestoresReturns || !bpf_core_field_exists(probed->utask) || !probed->utask) return;
  const struct mm_struct___probed* memory = (void*)task->mm;
  returns->first = (__u64)BPF_CORE_READ(probed, utask, return_instances);
  returns->trampoline = BPF_CORE_READ(memory, uprobes_state.xol_area, vaddr);
}

static long restore_return(__u32 turn, struct Restoring* restoring) {
  struct ProbedReturns* returns = restoring->returns;
  const struct return_instance* call = (void*)returns->next;
  if (!bpf_core_type_exists(struct return_instance) || !call) return 1;
  returns->next = (__u64)BPF_CORE_READ(call, next);
  __u64 at = BPF_CORE_READ(call, stack) - returns->from;
  asm volatile("" : "+r"(at));  // keeps the compiler from dropping the check that the verifier needs
  if (at > kLargestRestoredRead - sizeof(__u64)) return 0;
  // A call that was left by longjmp is still listed, and its place may have another use by now.
  __u64* const slot = (__u64*)(restoring->copy + at);
  if (at + sizeof *slot <= returns->size && *slot == returns->trampoline) *slot = BPF_CORE_READ(call, orig_ret_vaddr);
  return 0;
}

// As bpf_probe_read_user(). `copy` is in a map's value, with room for kLargestRestoredRead bytes.
static __always_inline long read_stack(struct ProbedReturns* returns, void* copy, __u64 size, __u64 from) {
  const long failure = bpf_probe_read_user(copy, size, (void*)from);
  if (!kRestoresReturns || failure || !returns->first) return failure;
  returns->next = returns->first;
  returns->from = from;
  returns->size = size;
  struct Restoring restoring = {returns, copy};
  bpf_loop(kMostProbedReturns, restore_return, &restoring, 0);
  return 0;
}
