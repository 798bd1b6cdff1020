// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the user stack before each sample of a tracepoint. Such a program belongs to the tracepoint and not to one
// event, so it runs for every task, and what it returns counts for every profiler.
#include "tracer.bpf.h"
#include "unwinder.bpf.h"

SEC("tracepoint")
int on_event(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (is_traced(task, mark_of(task))) report_stack(context, 0);
  return 1;  // keeps the sample
}
