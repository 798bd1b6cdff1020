// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Times the calls of user functions. A call is known by where its frame is, so recursion needs no stack of its own,
// and a call that was left by longjmp spoils no other.
#include "probe.bpf.h"

enum { kMostOpenCalls = 1 << 16 };

struct OpenCall {
  __u64 frame;
  __u32 tid, function;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, kMostOpenCalls);
  __type(key, struct OpenCall);
  __type(value, __u64);
} entry_times SEC(".maps");

#ifdef SONDE_BPF_X86
enum { kPushedByCall = 8 };
#else
enum { kPushedByCall = 0 };
#endif

SEC("uprobe")
int on_event_entry(struct pt_regs* context) {
  const struct ProbeSite* site = site_of_hit(context);
  if (!site) return 0;
  const struct OpenCall call = {context->sp + kPushedByCall, bpf_get_current_pid_tgid(), site->event};
  tally(kProbeCallsEntered);
  const __u64 now = bpf_ktime_get_ns();
  if (bpf_map_update_elem(&entry_times, &call, &now, BPF_ANY) != 0) count_drop();
  return 0;
}

SEC("uretprobe")
int on_event_return(struct pt_regs* context) {
  const __u64 now = bpf_ktime_get_ns();
  const struct ProbeSite* site = site_of_hit(context);
  if (!site) return 0;
  const struct OpenCall call = {context->sp, bpf_get_current_pid_tgid(), site->event};
  const __u64* entered = bpf_map_lookup_elem(&entry_times, &call);
  if (!entered) return 0;  // it began before the trace, or in this task's parent
  struct ProbeDuration duration;
  __builtin_memset(&duration, 0, sizeof duration);
  duration.nanos = now - *entered;
  duration.cpu = bpf_get_smp_processor_id();
  bpf_map_delete_elem(&entry_times, &call);
  if (bpf_ringbuf_output(&direct, &duration, sizeof duration, BPF_RB_NO_WAKEUP) != 0) count_drop();
  return 0;
}
