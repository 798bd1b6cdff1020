// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports each wait for a kernel lock or a futex as it ends, and the thread that ends it by waking the waiter.
#include "mappings.bpf.h"
#include "sonde/bpf/lock_flags.h"
#include "system_call.bpf.h"
#include "waking.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct rw_semaphore {
  char unused;
};
struct mm_struct___locks {
  struct rw_semaphore mmap_lock;
};
struct sighand_struct {
  struct spinlock {
    char unused;
  } siglock;
};
struct task_struct___locks {
  struct sighand_struct* sighand;
};
struct vm_area_struct___locks {
  unsigned long vm_flags;
};
#pragma clang attribute pop

const volatile __u64 page_bits SEC(".rodata.locks");

struct Wait {
  __u64 address, began;
  __u64 flags;
};

// By thread, or for an idle thread by CPU. Unlike a task's storage it is there already: the lock that is being waited
// for may be the allocator's.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 16384);
  __type(key, __s32);
  __type(value, struct Wait);
} kernel_waits SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct Wait);
} futex_waits SEC(".maps");

struct Lookup {
  struct Region region;
  struct TreeSearch search;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Lookup);
} lookups SEC(".maps");

static __always_inline __s32 waiter_key(struct task_struct* task) {
  return task->pid ? task->pid : -1 - (__s32)bpf_get_smp_processor_id();
}

static __always_inline struct LockWaitRecord record_of(const struct Wait* wait, __s32 tid, __s64 result) {
  return (struct LockWaitRecord){.header = {.type = kLockWaitId, .tid = tid},
                                 .address = wait->address,
                                 .duration = bpf_ktime_get_ns() - wait->began,
                                 .flags = wait->flags,
                                 .result = result};
}

// Two locks that every process has, and that no symbol names.
static __always_inline __u32 flags_of_owner(struct task_struct* task, __u64 address) {
  const struct mm_struct___locks* space = (void*)BPF_CORE_READ(task, mm);
  const struct sighand_struct* handlers = BPF_CORE_READ((struct task_struct___locks*)task, sighand);
  if (address == (__u64)space + bpf_core_field_offset(space->mmap_lock)) return kLockIsOfMappings;
  return address == (__u64)handlers + bpf_core_field_offset(handlers->siglock) ? kLockIsOfSignals : 0;
}

// A wait within another is part of that one. A mutex says so again when it gives up spinning and sleeps.
SEC("tp_btf/contention_begin")
int on_event_contended(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_traced(task, mark_of(task))) return 0;
  const __s32 key = waiter_key(task);
  const __u64 address = context[0];
  const __u64 flags = (context[1] & kKernelLockFlags) | flags_of_owner(task, address);
  struct Wait* outer = bpf_map_lookup_elem(&kernel_waits, &key);
  if (outer) {
    if (outer->address == address) outer->flags = flags;
    return 0;
  }
  const struct Wait wait = {address, bpf_ktime_get_ns(), flags};
  if (bpf_map_update_elem(&kernel_waits, &key, &wait, BPF_NOEXIST) != 0) count_drop();
  return 0;
}

SEC("tp_btf/contention_end")
int on_event_acquired(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __s32 key = waiter_key(task);
  const struct Wait* wait = bpf_map_lookup_elem(&kernel_waits, &key);
  if (!wait || wait->address != context[0]) return 0;
  struct LockWaitRecord record = record_of(wait, thread_id(task), (__s32)context[1]);
  bpf_map_delete_elem(&kernel_waits, &key);
  emit_anywhere(context, kLockWaitEvent, &record, sizeof record, !is_spinning_lock(record.flags));
  return 0;
}

enum { kFutexWait = 0, kLockPi = 6, kWaitBitset = 9, kWaitRequeuePi = 11, kLockPi2 = 13, kOperationMask = 0x7f };
enum { kNarrowFutex = 240, kNarrowFutexTime64 = 422, kFutexWaitCall = 455 };
#ifdef SONDE_BPF_X86
enum { kWideFutex = 202 };
#else
enum { kWideFutex = 98 };
#endif

static __always_inline int is_futex_call(struct task_struct* task, long number) {
  if (number == kFutexWaitCall) return 1;
  return is_32_bit_call(task) ? number == kNarrowFutex || number == kNarrowFutexTime64 : number == kWideFutex;
}

SEC("tp_btf/sys_enter")
int on_futex(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_futex_call(task, context[1]) || !is_traced(task, mark_of(task))) return 0;
  __u64 arguments[kArgumentRegisters];
  read_arguments(arguments, (struct pt_regs*)context[0], is_32_bit_call(task));
  const __u32 operation = context[1] == kFutexWaitCall ? kWaitBitset : arguments[1] & kOperationMask;
  if (operation != kFutexWait && operation != kWaitBitset && operation != kLockPi && operation != kLockPi2 &&
      operation != kWaitRequeuePi)
    return 0;
  struct Wait* wait = bpf_task_storage_get(&futex_waits, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  const __u64 flags = operation == kFutexWait ? kLockIsFutex | kLockHasPlainWait : kLockIsFutex;
  if (wait)
    *wait = (struct Wait){arguments[0], bpf_ktime_get_ns(), flags};
  else
    count_drop();
  return 0;
}

// Processes may have shared memory at different addresses, so such a futex is known by its place in the file.
static __noinline void find_shared_place(struct LockWaitRecord* record) {
  enum { kMayBeShared = 0x80 };
  const __u32 zero = 0;
  struct Lookup* lookup = bpf_map_lookup_elem(&lookups, &zero);
  if (!lookup) return;
  find_region(&lookup->region, &lookup->search, record->address, page_bits);
  struct vm_area_struct* area = (struct vm_area_struct*)lookup->search.next;
  if (!lookup->region.file.key || !(BPF_CORE_READ((struct vm_area_struct___locks*)area, vm_flags) & kMayBeShared))
    return;
  record->inode = BPF_CORE_READ(area, vm_file, f_inode, i_ino);
  record->device = BPF_CORE_READ(area, vm_file, f_inode, i_sb, s_dev);
  record->offset = record->address - lookup->region.start + lookup->region.offset;
}

SEC("tp_btf/sys_exit")
int on_event_futex(__u64* context) {
  enum { kValueChanged = -11, kBadAddress = -14, kBadArgument = -22 };
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_futex_call(task, CALL_NUMBER((struct pt_regs*)context[0]))) return 0;
  struct Wait* wait = bpf_task_storage_get(&futex_waits, task, 0, 0);
  if (!wait || !wait->began) return 0;
  const long result = context[1];
  struct LockWaitRecord record = record_of(wait, thread_id(task), result);
  wait->began = 0;
  if (result == kValueChanged || result == kBadAddress || result == kBadArgument) return 0;  // it never waited
  find_shared_place(&record);
  emit_anywhere(context, kLockWaitEvent, &record, sizeof record, 1);
  return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* context) {
  struct task_struct* woken = (struct task_struct*)context[0];
  const __s32 tid = woken->pid;
  const int sees_kernel_locks = settings.option;
  const struct Wait* wait = sees_kernel_locks ? bpf_map_lookup_elem(&kernel_waits, &tid) : 0;
  if (!wait || is_spinning_lock(wait->flags)) wait = bpf_task_storage_get(&futex_waits, woken, 0, 0);
  if (wait && wait->began)
    emit_waking(context, kLockReleaseEvent, (struct WakingRecord){{kLockReleaseId}, wait->address, thread_id(woken)});
  return 0;
}
