// A recording's threads: report --tasks, --mmaps and -T.
#pragma once

#include <string>

#include "sonde/base/output.h"
#include "sonde/replay/recording.h"

namespace sonde::report {

// Each under the thread that made it, and `with_maps`, each process with what it had mapped in the end.
Status print_tasks(replay::Recording& recording, bool with_maps, Output& out);
// Once it has been played. Empty where it was not recorded with -s.
std::string thread_counts_table(replay::Replay& replay);

}  // namespace sonde::report
