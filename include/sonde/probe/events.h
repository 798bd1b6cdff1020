// The probes that -e names. They need no set-up, and go with the descriptors of the process that made them.
#pragma once

#include <vector>

#include "sonde/base/console.h"
#include "sonde/bpf/probes.h"
#include "sonde/capture/description.h"
#include "sonde/probe/probe.h"

namespace sonde::probe {

bpf::ProbeFormat format_of(const Probe& probe);
// `index` is the event that they count for.
Result<std::vector<bpf::ProbePlace>> places_of(const Probe& probe, uint32_t index);

class EventProbes {
 public:
  // Looks up the events that have a `probe`, and puts in the place of the first one event for each probe found: one to
  // write to for kRecord, and for kCount one that only keeps time. They keep their `probe`.
  static Result<EventProbes> take_from(std::vector<capture::Event>& events, bpf::ProbeJob job, const Console& console);

  bool empty() const { return probes_.empty(); }
  size_t size() const { return probes_.size(); }
  // Its index among the events, whatever has been put before it since.
  static size_t first_in(const std::vector<capture::Event>& events);
  bpf::Program program(const capture::Target& target) const;
  // Makes the events pass for tracepoints.
  void describe(size_t first_event, perfdata::Metadata& metadata, capture::TracingData& tracing) const;

 private:
  bpf::ProbeJob job_ = bpf::ProbeJob::kRecord;
  std::vector<Probe> probes_;
  std::vector<bpf::ProbePlace> places_;
  std::vector<capture::Event> events_;
};

// Of the values that the recording program could not fetch, or not whole.
std::vector<Notice> notices_of_values(const bpf::Tracer& tracer);

}  // namespace sonde::probe
