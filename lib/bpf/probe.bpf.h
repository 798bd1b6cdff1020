// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What all programs that run at probes have. Each probe's cookie is the index of its site.
#pragma once

#include "sonde/bpf/probe_types.h"
#include "task_ids.bpf.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, struct ProbeSite);
} sites SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __type(key, __u32);
  __type(value, __u64);
} tallies SEC(".maps");

// Where settings.option is set, the only ones that are traced.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u32);
  __type(value, __u32);
} threads SEC(".maps");

static __always_inline void tally(__u32 index) {
  __u64* count = bpf_map_lookup_elem(&tallies, &index);
  if (count) __sync_fetch_and_add(count, 1);
}

// Null where this thread is not traced.
static __always_inline const struct ProbeSite* site_of_hit(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_traced(task, mark_of(task))) return 0;
  const __u32 tid = settings.option ? thread_id(task) : 0;
  if (settings.option && !bpf_map_lookup_elem(&threads, &tid)) return 0;
  const __u32 index = bpf_get_attach_cookie(context);
  return bpf_map_lookup_elem(&sites, &index);
}
