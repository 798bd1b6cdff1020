// The hits of probes, for stat. The kernel cannot count them for a process's children, so a BPF program does, and its
// figures take the place of those of events that only keep time.
#pragma once

#include <vector>

#include "sonde/capture/event_set.h"
#include "sonde/probe/events.h"

namespace sonde::probe {

class ProbeCounts {
 public:
  // `set` has the events of `probes`. They start switched off.
  static Result<ProbeCounts> open(const EventProbes& probes, const capture::EventSet& set);

  // All of them, or those of that name.
  Status set_running(bool is_on, std::string_view name = "");
  // `readings` are those of the set's counters.
  Status fill(const capture::EventSet& set, std::vector<capture::Reading>& readings) const;
  // The hits that the kernel did not pass on since the last call.
  Result<uint64_t> take_missed() { return tracer_.take_dropped(); }

 private:
  // The program counts all the time. Both lists are by CPU.
  struct Count {
    std::string name;
    bool is_on = false;
    std::vector<uint64_t> counted, at_last_switch;
  };

  explicit ProbeCounts(bpf::Tracer tracer) : tracer_(std::move(tracer)) {}
  Result<Count> as_of_now(uint32_t index) const;

  bpf::Tracer tracer_;
  std::vector<Count> counts_;
};

}  // namespace sonde::probe
