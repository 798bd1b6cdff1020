// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Events from programs that may run in an interrupt, or in a task that is not traced. A program that is to have user
// stacks includes unwinder.bpf.h first, and defines HAS_UNWINDER.
#pragma once

#include "tracer.bpf.h"

#ifdef HAS_UNWINDER
// Whether this CPU is in the midst of a walk, whose memory an interrupt must leave alone.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} walking SEC(".maps");

static __always_inline void report_any_stack(void* context, int wants_user_stack) {
  const __u32 zero = 0;
  volatile __u32* is_walking = bpf_map_lookup_elem(&walking, &zero);
  if (wants_user_stack && is_walking && !*is_walking) {
    *is_walking = 1;
    report_stack(context, 1);
    *is_walking = 0;
    return;
  }
  struct ReportHeader empty = {kWalkNoUserSpace};
  bpf_perf_event_output(context, &reports, BPF_F_CURRENT_CPU, &empty, sizeof empty);
}
#else
static __always_inline void report_any_stack(void* context, int wants_user_stack) {}
#endif

static __always_inline void emit_anywhere(void* context, __u32 event, void* data, __u64 size, int wants_user_stack) {
  report_any_stack(context, wants_user_stack);
  emit(context, event, data, size);
}
