// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the id of each traced thread that is woken. A wake-up happens in the waker or in an interrupt, so on
// recent kernels a perf event that belongs to the woken thread does not see it.
#include "task_ids.bpf.h"

SEC("tp_btf/sched_wakeup")
int on_event(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[0];
  if (!is_traced(task, mark_of(task))) return 0;
  int tid = thread_id(task);
  if (tid != kNoTaskId) emit(context, 0, &tid, sizeof tid);
  return 0;
}
