// Recording from a BPF program that can report a million events a second.
#pragma once

#include "sonde/record/options.h"

namespace sonde::record {

// Asks for rings that such a program does not overrun. It depends on whether there are stacks.
void ask_for_busy_rings(RecorderOptions& options);

// Sets the feed, and the rings that it needs. Call it once the rest is settled, as the way depends on that.
void feed_busy_program(EventFeed feed, bool has_command, RecorderOptions& options);

}  // namespace sonde::record
