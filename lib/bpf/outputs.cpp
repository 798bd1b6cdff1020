#include "sonde/bpf/outputs.h"

#include <bpf/bpf.h>

#include <cerrno>
#include <span>

namespace sonde::bpf {

Status Outputs::connect(const capture::Sampler& sampler) {
  const std::span fresh = std::span(sampler.event_set().counters()).subspan(counters_seen);
  counters_seen += fresh.size();
  for (const capture::Counter& counter : fresh) {
    if (counter.event < first_event || counter.event >= first_event + event_count) continue;
    const uint32_t index = (counter.event - first_event) * cpu_count + counter.cpu;
    const int fd = counter.fd.get();
    if (bpf_map_update_elem(map, &index, &fd, BPF_ANY) != 0)
      return system_error(errno, "cannot connect the BPF program to CPU {}", counter.cpu);
  }
  return {};
}

}  // namespace sonde::bpf
