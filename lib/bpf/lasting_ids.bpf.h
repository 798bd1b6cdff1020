// SPDX-License-Identifier: MIT OR GPL-2.0-only
// In a PID namespace a thread can lose its ids before its last switch, so they are noted as it exits.
#pragma once

#include "task_ids.bpf.h"

// An exit is soon over, so threads can share a place.
enum { kLastIdsPlaces = 8192 };
struct LastIds {
  int host_tid;
  __s32 tid, pid;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kLastIdsPlaces);
  __type(key, __u32);
  __type(value, struct LastIds);
} last_ids SEC(".maps");

static __always_inline struct LastIds* last_ids_of(const struct task_struct* task) {
  const __u32 place = (__u32)task->pid % kLastIdsPlaces;
  return bpf_map_lookup_elem(&last_ids, &place);
}

static __always_inline void note_last_ids(const struct task_struct* task) {
  struct LastIds* ids = last_ids_of(task);
  if (ids) *ids = (struct LastIds){task->pid, thread_id(task), process_id(task)};
}

// Null but for a traced thread that is exiting in a PID namespace.
static __always_inline const struct LastIds* noted_ids(const struct task_struct* task) {
  enum { kExiting = 0x4 };
  const struct LastIds* ids = settings.pid_namespace && (task->flags & kExiting) ? last_ids_of(task) : 0;
  return ids && ids->host_tid == task->pid ? ids : 0;
}

static __noinline __s32 lasting_thread_id(const struct task_struct* task) {
  const struct LastIds* ids = noted_ids(task);
  return ids ? ids->tid : thread_id(task);
}

static __noinline __s32 lasting_process_id(const struct task_struct* task) {
  const struct LastIds* ids = noted_ids(task);
  return ids ? ids->pid : process_id(task);
}
