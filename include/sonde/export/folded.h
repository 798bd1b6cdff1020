// Folded stacks, "root;...;leaf WEIGHT": the text that the FlameGraph scripts and many profilers exchange.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/base/output.h"
#include "sonde/base/result.h"
#include "sonde/profile/profile.h"

namespace sonde::exporters {

// Merges the text into `profile`, as a source called `name`. Frames may end in _[k], _[i] or _[j] for kernel, inlined
// and JIT code. Lines that are not stacks are counted in a notice. Fails where no line is one.
Status add_folded(std::string_view text, const std::string& name, profile::Profile& profile);

enum class Weight { kPeriod, kSamples };

// One event, sorted, with the thread's name as the root. A ';' in a name becomes ':'.
void write_folded(const profile::Profile& profile, uint32_t event, Weight weight, Output& out);

}  // namespace sonde::exporters
