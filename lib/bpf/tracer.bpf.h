// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What every program of ours has: the marks on the tasks that it traces, and its way out to the rings.
// Reports go to perf events, so that the kernel adds the thread, the time and the stack, and counts any loss.
#pragma once

#include "kernel_types.bpf.h"
#include "shared.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct TracerSettings settings SEC(".rodata.settings");

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct TaskMark);
} tasks SEC(".maps");

// Indexed by event * cpu_count + CPU.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, 4);
  __uint(value_size, 4);
} outputs SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} dropped SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} direct SEC(".maps");

static __always_inline void count_drop(void) {
  const __u32 zero = 0;
  __u64* count = bpf_map_lookup_elem(&dropped, &zero);
  if (count) __sync_fetch_and_add(count, 1);
}

#ifndef BEFORE_EMIT
#define BEFORE_EMIT(context)
#endif

// A full ring is counted by the kernel. Other failures but one mean that this CPU or cgroup is not being observed.
static __always_inline void emit(void* context, __u32 event, void* data, __u64 size) {
  enum { kBusy = 16 };
  const __u32 output = event * settings.cpu_count + bpf_get_smp_processor_id();
  BEFORE_EMIT(context);
  if (bpf_perf_event_output(context, &outputs, output, data, size) == -kBusy) count_drop();
}

// The same at a fraction of the cost, where no stack is wanted. `size` counts the header. The reader comes by on a
// timer.
static __always_inline void emit_direct(struct DirectHeader* header, __u64 size) {
  if (bpf_ringbuf_output(&direct, header, size, BPF_RB_NO_WAKEUP) != 0) count_drop();
}

static __always_inline struct TaskMark* mark_of(struct task_struct* task) {
  return bpf_task_storage_get(&tasks, task, 0, 0);
}

// The loader can mark only main threads, so a thread with no mark of its `own` follows its main thread.
static __always_inline int is_traced(struct task_struct* task, const struct TaskMark* own) {
  const struct TaskMark* mark = own ? own : mark_of(task->group_leader);
  return mark ? mark->state == kTaskTraced : settings.trace_everyone;
}

static __always_inline struct TaskMark* start_tracing(struct task_struct* task) {
  struct TaskMark* own = bpf_task_storage_get(&tasks, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (own)
    own->state = kTaskTraced;
  else
    count_drop();
  return own;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64* context) {
  struct task_struct* parent = (struct task_struct*)context[0];
  if (settings.follow_children && is_traced(parent, mark_of(parent))) start_tracing((struct task_struct*)context[1]);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64* context) {
  struct TaskMark* own = mark_of((struct task_struct*)context[0]);
  if (own && own->state == kTaskTracedAfterExec) own->state = kTaskTraced;
  return 0;
}
