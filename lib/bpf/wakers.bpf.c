// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports whoever wakes a traced thread. Unlike sched_wakeup, sched_waking always fires in the waker.
#include "interrupts.bpf.h"
#include "waking.bpf.h"

SEC("tp_btf/sched_waking")
int on_event(__u64* context) {
  struct task_struct* woken = (struct task_struct*)context[0];
  if (is_traced(woken, mark_of(woken)))
    emit_waking(context, 0, (struct WakingRecord){{kWakerId, interrupt_flags()}, .woken = thread_id(woken)});
  return 0;
}
