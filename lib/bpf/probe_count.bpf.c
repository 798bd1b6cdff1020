// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts the hits of probes, by event and CPU.
#include "probe.bpf.h"

static __always_inline int count_hit(void* context) {
  const struct ProbeSite* site = site_of_hit(context);
  if (site) tally(kProbeHitsOfFirstEvent + site->event);
  return 0;
}

// These are two because they may be attached in different ways.
SEC("kprobe")
int on_event_in_kernel(void* context) { return count_hit(context); }

SEC("uprobe")
int on_event_in_user_space(void* context) { return count_hit(context); }
