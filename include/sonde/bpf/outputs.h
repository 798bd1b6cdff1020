// Keeps a program's map of perf events filled with the counters that it writes to, by event and then by CPU.
#pragma once

#include "sonde/capture/sampler.h"

namespace sonde::bpf {

struct Outputs {
  // Call it again when a CPU comes online.
  Status connect(const capture::Sampler& sampler);

  int map = -1;
  uint32_t cpu_count = 0;
  size_t first_event = 0, event_count = 0;  // among the sampler's
  size_t counters_seen = 0;
};

}  // namespace sonde::bpf
