// How to record what script::Schedule reads.
#pragma once

#include "sonde/record/options.h"

namespace sonde::record {

// Asks for the kernel's tracepoints, ahead of the user's options.
void ask_for_schedule(RecorderOptions& recorder);
// Once those are settled, puts a BPF program in the tracepoints' place. Fails, saying why, where they have to stay.
// They serve for the whole system, but a task's own miss most of its wake-ups, as a reader will say.
Status feed_schedule(RecorderOptions& recorder);

}  // namespace sonde::record
