// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Fetches the arguments at each hit of a probe, and reports them as a tracepoint's raw data.
#include "probe.bpf.h"

#ifndef REPORT_STACK
#define REPORT_STACK(context, in_user_space)
#endif

enum { kLastStringAt = 16384, kRecordRoom = kLastStringAt + kLongestProbeString, kLengthShift = 16 };

// All that changes while a record is filled is here, where the verifier does not follow it turn by turn.
struct Draft {
  __u64 is_taken;
  __u64 size;
  union {
    struct ProbeRecord record;
    char bytes[kRecordRoom + 1];  // one more shows whether a string was cut
  };
};

// One for kprobes, and one for uprobes, which they can interrupt.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, __u32);
  __type(value, struct Draft);
} drafts SEC(".maps");

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;
extern void bpf_rcu_read_lock(void) __ksym __weak;
extern void bpf_rcu_read_unlock(void) __ksym __weak;

struct Hit {
  const char* registers;
  const struct ProbeSite* site;
  struct Draft* draft;
  __u64 in_user_space;
};

static __always_inline __u64 register_at(const struct Hit* hit, __u16 offset) {
  __u64 value = 0;
  if (offset != kNoProbeRegister) bpf_probe_read_kernel(&value, sizeof value, hit->registers + offset);
  return value;
}

static __always_inline __u64 first_value(const struct Hit* hit, const struct ProbeArgument* argument) {
  return argument->start + register_at(hit, argument->base) + register_at(hit, argument->index) * argument->scale;
}

// The kernel has the upper half of the addresses.
static __always_inline int is_users(const struct Hit* hit, __u64 address) {
  return hit->in_user_space || (__s64)address >= 0;
}

// False where it cannot be read.
static __noinline int read_number(const struct Hit* hit, __u64 address, __u64 size, __u64* value) {
  *value = 0;
  asm volatile("" : "+r"(size));  // keeps the compiler from dropping the check that the verifier needs
  if (size > sizeof *value) return 0;
  if (is_users(hit, address)) return bpf_probe_read_user(value, size, (void*)address) == 0;
  return bpf_probe_read_kernel(value, size, (void*)address) == 0;
}

// Makes all reads but the last, and leaves the address for that.
static __always_inline int follow_pointers(const struct Hit* hit, const struct ProbeArgument* argument, __u64* value) {
  for (int step = 0; step < kMostProbeReads && step < argument->reads; ++step) {
    *value += argument->offsets[step];
    if (step + 1 < argument->reads && !read_number(hit, *value, sizeof *value, value)) return 0;
  }
  return 1;
}

// Returns its place, as a __data_loc field has it.
static __noinline __u64 add_string(const struct Hit* hit, __u8 kind, __u64 address) {
  static const char kFault[] = "(fault)";
  enum { kCommBytes = 16 };
  struct Draft* draft = hit->draft;
  __u64 at = draft->size;
  asm volatile("" : "+r"(at));
  if (at > kLastStringAt) {
    tally(kProbeStringsCut);
    return 1 << kLengthShift | (at - 1);  // the end of the string before
  }
  char* const to = draft->bytes + at;
  long size = -1;
  if (kind == kProbeComm)
    size = bpf_get_current_comm(to, kCommBytes) == 0 ? kCommBytes : -1;
  else if (kind == kProbeString && is_users(hit, address))
    size = bpf_probe_read_user_str(to, kLongestProbeString + 1, (void*)address);
  else if (kind == kProbeString)
    size = bpf_probe_read_kernel_str(to, kLongestProbeString + 1, (void*)address);
  if (size <= 0) {
    tally(kProbeValuesUnread);
    size = bpf_probe_read_kernel_str(to, sizeof kFault, kFault);
  } else if (size > kLongestProbeString) {
    tally(kProbeStringsCut);
    size = kLongestProbeString;
    to[kLongestProbeString - 1] = 0;
  }
  draft->size = at + size;
  return size << kLengthShift | at;
}

static long fetch_argument(__u32 index, struct Hit* hit) {
  __u64 slot = index;
  asm volatile("" : "+r"(slot));
  if (slot >= kMostProbeArguments) return 1;
  const struct ProbeArgument* argument = &hit->site->arguments[slot];
  __u64* const field = &hit->draft->record.arguments[slot];
  __u64 value = first_value(hit, argument);
  int is_known = argument->kind != kProbeUnknown && follow_pointers(hit, argument, &value);
  if (argument->is_text) {
    *field = add_string(hit, is_known ? argument->kind : kProbeUnknown, value);
    return 0;
  }
  if (is_known && argument->reads) is_known = read_number(hit, value, argument->size, &value);
  if (!is_known) {
    tally(kProbeValuesUnread);
    value = 0;
  }
  value <<= argument->left_shift;
  *field = argument->kind == kProbeSigned ? (__s64)value >> argument->right_shift : value >> argument->right_shift;
  return 0;
}

static __always_inline __u64 address_of_hit(const struct pt_regs* registers, const struct ProbeSite* site) {
#ifdef SONDE_BPF_X86
  return registers->ip - site->trap_bytes;
#else
  return registers->pc;
#endif
}

static __always_inline void report_hit(struct pt_regs* context, const struct ProbeSite* site, __u32 in_user_space) {
  const __u32 index = in_user_space;
  struct Draft* draft = bpf_map_lookup_elem(&drafts, &index);
  if (!draft) return;
  // Before Linux 6.10, a uprobe's program cannot keep a kernel with full preemption from running another here.
  if (__sync_val_compare_and_swap(&draft->is_taken, 0, 1) != 0) {
    count_drop();
    return;
  }
  draft->record.type = kFirstProbeId + site->event;
  draft->record.tid = thread_id(bpf_get_current_task_btf());
  draft->record.ip = address_of_hit(context, site);
  draft->size = __builtin_offsetof(struct ProbeRecord, arguments) + site->argument_count * sizeof(__u64);
  struct Hit hit = {(const char*)context, site, draft, in_user_space};
  bpf_loop(site->argument_count, fetch_argument, &hit, 0);
  REPORT_STACK(context, in_user_space);
  __u64 size = draft->size;
  asm volatile("" : "+r"(size));
  if (size <= kRecordRoom) emit(context, site->event, draft->bytes, size);
  draft->is_taken = 0;
}

SEC("kprobe")
int on_event_in_kernel(struct pt_regs* context) {
  const struct ProbeSite* site = site_of_hit(context);
  if (site) report_hit(context, site, 0);
  return 0;
}

SEC("uprobe")
int on_event_in_user_space(struct pt_regs* context) {
  const struct ProbeSite* site = site_of_hit(context);
  if (!site) return 0;
  if (LINUX_KERNEL_VERSION >= KERNEL_VERSION(6, 10, 0)) bpf_preempt_disable();
  report_hit(context, site, 1);
  if (LINUX_KERNEL_VERSION >= KERNEL_VERSION(6, 10, 0)) bpf_preempt_enable();
  return 0;
}

static long touch_argument(__u32 index, struct Hit* hit) {
  enum { kSmallestPage = 4096 };
  __u64 slot = index;
  asm volatile("" : "+r"(slot));
  if (slot >= kMostProbeArguments) return 1;
  const struct ProbeArgument* argument = &hit->site->arguments[slot];
  __u64 value = first_value(hit, argument);
  __u64 address = 0;
  for (int step = 0; step < kMostProbeReads && step < argument->reads; ++step) {
    address = value + argument->offsets[step];
    if (bpf_copy_from_user(&value, sizeof value, (void*)address) != 0) return 0;
  }
  // A string that cannot be read yet goes on in the next page.
  char letters[64];
  if (argument->kind == kProbeString && bpf_probe_read_user_str(letters, sizeof letters, (void*)address) < 0)
    bpf_copy_from_user(letters, 1, (void*)address + kSmallestPage);
  return 0;
}

// A program that writes to perf events may not wait for a page, such as that of a constant which the process has not
// used yet. This one may, and runs just before it.
SEC("uprobe.s")
int bring_in_pages(struct pt_regs* context) {
  // A program that can sleep may follow a task to its main thread only within such a section.
  if (LINUX_KERNEL_VERSION >= KERNEL_VERSION(6, 3, 0)) bpf_rcu_read_lock();
  const struct ProbeSite* site = site_of_hit(context);
  if (LINUX_KERNEL_VERSION >= KERNEL_VERSION(6, 3, 0)) bpf_rcu_read_unlock();
  if (!site) return 0;
  struct Hit hit = {(const char*)context, site};
  bpf_loop(site->argument_count, touch_argument, &hit, 0);
  return 0;
}
