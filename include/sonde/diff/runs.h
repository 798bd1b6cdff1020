// What is done to a profile of several runs, a source each, before they are compared and before they are shown.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sonde/diff/comparison.h"

namespace sonde::diff {

// Where one run has an event whole and another only in user code, as root and a user get it, all keep just user code.
// Returns what the user should know of that.
std::vector<Notice> level_privileges(profile::Profile& profile);
// Where only some runs have stacks, all lose them, since every caller would look new or gone. `has_stacks` is by
// source, and tells what a profile that keeps no stacks cannot.
std::vector<Notice> level_stacks(profile::Profile& profile, const std::vector<bool>& has_stacks);

// "a.data, b.data", or "a.data and 4 more".
std::string side_name(const profile::Profile& profile, uint32_t side, uint32_t first_new);
// Leaves a source for each side, with the mean of its runs' periods. The tree stays valid.
void average_runs(profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t first_new,
                  std::span<const Comparison> comparisons);

}  // namespace sonde::diff
