// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts the hits of probes, by event and CPU.
#include "probe.bpf.h"

SEC("kprobe")
int on_event(void* context) {
  const struct ProbeSite* site = site_of_hit(context);
  if (site) tally(kProbeHitsOfFirstEvent + site->event);
  return 0;
}
