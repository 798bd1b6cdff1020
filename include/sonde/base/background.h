// Goes on in a process of its own, and lets the command return once that has started or failed.
#pragma once

#include <functional>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/base/result.h"

namespace sonde {

// It calls `started` once it is under way. Until then its standard error is still the caller's.
using BackgroundWork = std::function<Result<int>(std::function<Status()> started)>;

// Forks, and returns in both processes. The child runs `work` in a session of its own, and returns its result. The
// caller prints the child's id and returns 0, or returns the status with which it ended before it had started.
Result<int> run_in_background(const BackgroundWork& work, Output& out);

// For a fork that tidies up after its parent: the terminal, the process group's signals and `pkill sonde` no longer
// reach it, and it closes all descriptors but those `kept`. `name` is what ps shows.
void detach_from_parent(const char* name, const std::vector<int>& kept);

}  // namespace sonde
