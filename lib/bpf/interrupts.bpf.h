// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whether this CPU is in an interrupt. The kernel's own count has moved from release to release, and not every kernel
// lets a program find it, so this follows the tracepoints of handlers and timers.
#pragma once

#include "kernel_types.bpf.h"
#include "sonde/bpf/interrupt_flags.h"

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} interrupts SEC(".maps");

static __always_inline __u32 interrupt_flags(void) {
  const __u32 zero = 0;
  const __u32* flags = bpf_map_lookup_elem(&interrupts, &zero);
  return flags ? *flags : 0;
}

static __always_inline int set_interrupt_flags(__u32 which, int are_set) {
  const __u32 zero = 0;
  __u32* flags = bpf_map_lookup_elem(&interrupts, &zero);
  if (flags) *flags = are_set ? *flags | which : *flags & ~which;
  return 0;
}

#define FOLLOW_INTERRUPTS(kind, flag)                                           \
  SEC("raw_tp/" #kind "_entry")                                                 \
  int on_##kind##_entry(void* context) { return set_interrupt_flags(flag, 1); } \
  SEC("raw_tp/" #kind "_exit")                                                  \
  int on_##kind##_exit(void* context) { return set_interrupt_flags(flag, 0); }

FOLLOW_INTERRUPTS(irq_handler, kInInterrupt)
FOLLOW_INTERRUPTS(hrtimer_expire, kInInterrupt)
FOLLOW_INTERRUPTS(softirq, kInSoftInterrupt)
