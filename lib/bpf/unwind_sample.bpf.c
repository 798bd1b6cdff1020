// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the user stack before each sample of the events that it is attached to.
#include "unwinder.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int on_sample(void* context) {
  report_stack(context, 0);
  return 1;  // keeps the sample
}
