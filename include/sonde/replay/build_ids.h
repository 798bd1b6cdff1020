// The build ids that a recording knows.
#pragma once

#include <vector>

#include "sonde/replay/recording.h"

namespace sonde::replay {

// Those that it lists. With `only_sampled`, or where it has no list, those of the objects in its samples and stacks.
Result<std::vector<perfdata::BuildId>> build_ids_of(Recording& recording, bool only_sampled);

}  // namespace sonde::replay
