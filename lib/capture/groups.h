// The kernel groups only the events of one PMU, with any that need no hardware.
#pragma once

#include <vector>

#include "sonde/capture/event.h"

namespace sonde::capture {

// What the user wrote as one group, as a group for each PMU.
std::vector<Event> group_by_pmu(const std::vector<Event>& members);
// In each group that has :S, leaves the sampling to one event.
void choose_group_samplers(std::vector<Event>& events);
// Whether it may be Intel's `slots`, or one of the events that it has to lead.
bool is_topdown(const Event& event);
// One past the last member of the group that starts at `leader`.
size_t end_of_group(const std::vector<Event>& events, size_t leader);

}  // namespace sonde::capture
