#include "sonde/probe/counts.h"

#include <utility>

namespace sonde::probe {

Result<ProbeCounts> ProbeCounts::open(const EventProbes& probes, const capture::EventSet& set) {
  ProbeCounts counts(SONDE_TRY(bpf::Tracer::load(probes.program(set.target()), set.target())));
  SONDE_TRY(counts.tracer_.follow(set.target(), set.threads()));
  for (const capture::Event& event : set.events())
    if (!event.probe.empty()) counts.counts_.push_back({event.name});
  return counts;
}

Result<ProbeCounts::Count> ProbeCounts::as_of_now(uint32_t index) const {
  Count count = counts_[index];
  std::vector<uint64_t> now = SONDE_TRY(bpf::read_probe_tally(tracer_, kProbeHitsOfFirstEvent + index));
  count.counted.resize(now.size());
  for (size_t cpu = 0; count.is_on && cpu < now.size(); ++cpu)
    count.counted[cpu] += now[cpu] - count.at_last_switch[cpu];
  count.at_last_switch = std::move(now);
  return count;
}

Status ProbeCounts::set_running(bool is_on, std::string_view name) {
  for (uint32_t index = 0; index < counts_.size(); ++index) {
    if (!name.empty() && counts_[index].name != name) continue;
    counts_[index] = SONDE_TRY(as_of_now(index));
    counts_[index].is_on = is_on;
  }
  return {};
}

// Where each thread has a counter, the first takes the hits of all.
Status ProbeCounts::fill(const capture::EventSet& set, std::vector<capture::Reading>& readings) const {
  const size_t first_event = EventProbes::first_in(set.events());
  for (uint32_t index = 0; index < counts_.size(); ++index) {
    std::vector<uint64_t> left = SONDE_TRY(as_of_now(index)).counted;
    for (size_t place = 0; place < readings.size(); ++place) {
      const capture::Counter& counter = set.counters()[place];
      if (counter.event != first_event + index) continue;
      capture::Reading& reading = readings[place];
      reading.enabled = reading.running;  // no hit is missed, so there is nothing to scale
      for (size_t cpu = 0; cpu < left.size(); ++cpu)
        if (counter.cpu == capture::kAnyCpu || static_cast<size_t>(counter.cpu) == cpu)
          reading.value += std::exchange(left[cpu], 0);
    }
  }
  return {};
}

}  // namespace sonde::probe
