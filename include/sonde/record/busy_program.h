// Recording from a BPF program that can report a million events a second.
#pragma once

#include "sonde/record/options.h"

namespace sonde::record {

// Sets the feed, and the rings that it needs. Call it once the rest is settled, as the way depends on that.
void feed_busy_program(EventFeed feed, bool has_command, RecorderOptions& options);

}  // namespace sonde::record
