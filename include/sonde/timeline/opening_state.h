// For a format that is only a list of events, and whose reader draws on from each until the next: the events that are
// not in the trace, and that it takes to say what holds at the trace's start and at the edges of its windows.
#pragma once

#include "sonde/timeline/trace.h"

namespace sonde::timeline {

// Visits the trace's events, and among them:
// - at the start of each window, a switch to the thread on each busy CPU, each counter's value, and each open marker;
// - at its end, if the trace goes on, a switch to idle on each busy CPU, and the end of each open marker.
// A trace without windows needs only the switches to the threads that ran at its start. Those are known last, and go
// to `visit_late`. A counter has no value before its first event, and gets none.
const Trace::Totals& for_each_with_state(Trace& trace, const Trace::Visit& visit, const Trace::Visit& visit_late);

}  // namespace sonde::timeline
