// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports or counts each system call as it returns, by when the strings that it was given are in memory.
#include "call_details.bpf.h"
#include "system_call.bpf.h"

const volatile struct CallSettings wanted SEC(".rodata.calls");

enum Side { kStarting, kReturning, kSides };

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, kSides);
  __type(key, __u32);
  __type(value, struct CallSpace);
} spaces SEC(".maps");

// The name of the descriptor that a thread is closing, which will be gone when the call returns.
struct ClosingName {
  __u64 size;
  char bytes[1000];
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct ClosingName);
} closing SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, struct CallTallyKey);
  __type(value, struct CallTally);
} tallies SEC(".maps");

static __always_inline __u64 id_of(struct task_struct* task, __u64 number) {
  __u64 id = number < kCallNumbers ? number : kOtherCall;
  if (is_32_bit_call(task)) id += kCallNumbers;
  asm volatile("" : "+r"(id));
  return id % kCallIds;
}

static __always_inline int is_listed(__s32 id, const volatile __s32* list, __u32 count) {
  for (__u32 index = 0; index < count && index < kMostListedTasks; ++index)
    if (list[index] == id) return 1;
  return 0;
}

// Null for a thread whose calls are not wanted.
static __noinline struct TaskMark* mark_if_wanted(struct task_struct* task) {
  if (wanted.thread_count && !is_listed(thread_id(task), wanted.threads, wanted.thread_count)) return 0;
  if (wanted.ignored_count && is_listed(process_id(task), wanted.ignored, wanted.ignored_count)) return 0;
  return mark_if_traced(task);
}

static __noinline struct CallSpace* start_record(__u32 side, const struct pt_regs* registers, long number, __u64 id) {
  struct CallSpace* space = bpf_map_lookup_elem(&spaces, &side);
  if (!space) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  space->plan = *(const struct CallPlan*)&wanted.plans[id];
  space->record = (struct CallRecord){.number = number, .id = id};
  read_arguments(space->record.values, registers, is_32_bit_call(task));
  space->header =
      (struct DirectHeader){0, CALLER(registers), process_id(task), thread_id(task), bpf_get_smp_processor_id()};
  return space;
}

static __always_inline void send_record(void* context, struct CallSpace* space, __u64 now) {
  __u64 size = space->record.detail_bytes;
  asm volatile("" : "+r"(size));
  if (size > sizeof space->details) return;
  size += sizeof space->record;
  space->header.time = now;
  if (settings.direct)
    emit_direct(&space->header, sizeof space->header + size);
  else
    emit(context, 0, &space->record, size);
}

static __noinline void keep_closing_name(struct CallSpace* space) {
  struct ClosingName* name =
      bpf_task_storage_get(&closing, bpf_get_current_task_btf(), 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!name) return;
  add_details(space, kStarting);
  __u64 size = space->record.detail_bytes;
  asm volatile("" : "+r"(size));
  name->size = size <= sizeof name->bytes && bpf_probe_read_kernel(name->bytes, size, space->details) == 0 ? size : 0;
}

static __noinline void add_closing_name(struct CallSpace* space) {
  const struct ClosingName* name = bpf_task_storage_get(&closing, bpf_get_current_task_btf(), 0, 0);
  __u64 size = name ? name->size : 0;
  asm volatile("" : "+r"(size));
  if (name && size <= sizeof name->bytes && bpf_probe_read_kernel(space->details, size, name->bytes) == 0)
    space->record.detail_bytes = size;
}

SEC("tp_btf/sys_enter")
int on_event_start(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const long number = context[1];
  const __u64 id = id_of(task, number);
  const volatile struct CallPlan* plan = &wanted.plans[id];
  struct TaskMark* own = plan->is_wanted ? mark_if_wanted(task) : 0;
  if (!own) return 0;
  const __u8 role = plan->role;
  const int shows_end = role == kCallEndsThread && !wanted.only_failures && !wanted.least_duration;
  if (wanted.shows && (role == kCallCloses || shows_end)) {
    struct CallSpace* space = start_record(kStarting, (struct pt_regs*)context[0], number, id);
    if (!space) return 0;
    if (shows_end) {
      space->record.began = bpf_ktime_get_ns();
      space->record.flags = kCallIsShown | kCallIsUntimed | kCallNeverReturns;
      send_record(context, space, space->record.began);
      return 0;
    }
    keep_closing_name(space);
  }
  own->call_number = number;
  own->call_id = id;
  own->call_began = bpf_ktime_get_ns();
  return 0;
}

// False where the table is full, or the thread has no id. Only the thread itself changes its entries, so they need no
// lock.
static __noinline int count_call(__u64 id, __u32 error, __u64 began, __u64 now) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __s32 tid = thread_id(task);
  if (tid == kNoTaskId) return 0;
  const __u64 duration = began ? now - began : 0;
  const __u64 bits = bits_within_bucket(duration);
  const struct CallTallyKey key = {tid, id, began ? duration_bucket(duration, bits) : kUntimedBucket, error};
  struct CallTally* tally = bpf_map_lookup_elem(&tallies, &key);
  if (tally) {
    add_to_tally(tally, duration, bits);
    return 1;
  }
  struct CallTally first;
  __builtin_memset(&first, 0, sizeof first);
  first.since = now;
  first.pid = process_id(task);
  bpf_get_current_comm(first.comm, sizeof first.comm);
  add_to_tally(&first, duration, bits);
  return bpf_map_update_elem(&tallies, &key, &first, BPF_NOEXIST) == 0;
}

static __always_inline void finish_record(struct CallSpace* space) {
  struct CallRecord* record = &space->record;
  const __u8 role = space->plan.role;
  if (role == kCallExecutes && record->values[kCallResult] == 0) record->flags |= kCallLostArguments;
  if (!(record->flags & kCallIsShown)) return;
  if (role != kCallCloses)
    add_details(space, kReturning);
  else if (!(record->flags & kCallIsUntimed))
    add_closing_name(space);
}

SEC("tp_btf/sys_exit")
int on_event(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct pt_regs* registers = (struct pt_regs*)context[0];
  const long result = context[1];
  long number = CALL_NUMBER(registers);
  __u64 id = id_of(task, number);
  struct TaskMark* own = mark_of(task);
  const __u64 began = own ? own->call_began : 0;
  if (own && began) {
    // An exec and a return from a signal handler change the number.
    number = own->call_number;
    id = own->call_id % kCallIds;
    own->call_began = 0;
  }
  if (number < 0 || !wanted.plans[id].is_wanted) return 0;
  const int is_new_child = wanted.plans[id].role == kCallForks && result == 0;
  if (!began && (is_new_child || !mark_if_wanted(task))) return 0;

  const __u64 now = bpf_ktime_get_ns();
  const __u64 duration = began ? now - began : 0;
  const __u32 error = result < 0 && result >= -kHighestErrno ? -result : 0;
  __u32 flags = 0;
  if (wanted.counts && !(wanted.counts_in_kernel && count_call(id, error, began, now))) flags |= kCallIsUncounted;
  if (wanted.shows && duration >= wanted.least_duration && (error || !wanted.only_failures)) flags |= kCallIsShown;
  struct CallSpace* space = flags ? start_record(kReturning, registers, number, id) : 0;
  if (!space) return 0;
  space->record.values[kCallResult] = result;
  space->record.began = now - duration;
  space->record.duration = duration;
  space->record.flags = began ? flags : flags | kCallIsUntimed;
  finish_record(space);
  send_record(context, space, now);
  return 0;
}
