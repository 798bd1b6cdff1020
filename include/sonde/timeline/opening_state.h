// For a format that is only a list of events: what must be said again at the start of a trace's window, because the
// events that said it lie before.
#pragma once

#include <map>

#include "sonde/timeline/trace.h"

namespace sonde::timeline {

class OpeningState {
 public:
  // Takes every event, in order.
  void add(const Event& event);
  // Gives events at `time`: a switch to the thread on each busy CPU, each counter's value, and each open marker.
  void restate(uint64_t time, const Trace::Visit& visit);

 private:
  void add_marker(const Event& event);

  std::map<uint32_t, Event> switches_;                             // by CPU
  std::map<std::pair<std::string, std::string>, Event> counters_;  // by event and by what it is of
  std::map<int32_t, std::vector<Event>> open_markers_;             // by thread
  const EventType switch_type_{"sched_switch", EventType::Kind::kSwitch};
};

}  // namespace sonde::timeline
