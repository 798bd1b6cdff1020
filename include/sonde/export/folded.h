// Folded stacks, "root;...;leaf WEIGHT": the text that the FlameGraph scripts and many profilers exchange.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/base/output.h"
#include "sonde/base/result.h"
#include "sonde/profile/profile.h"

namespace sonde::exporters {

// Whether most lines are stacks with weights.
bool looks_folded(std::string_view text);
// Whether each stack has two weights, as difffolded.pl writes them.
bool is_differential(std::string_view text);

// Which weight of a line to take.
enum class Count { kOnly, kBefore, kAfter };

// Merges the text into `profile`, as a source called `name`. Frames may end in a mark of their kind, such
// as _[k]. Lines that are not stacks are counted in a notice. Fails where no line is one.
Status add_folded(std::string_view text, const std::string& name, profile::Profile& profile,
                  Count count = Count::kOnly);

enum class Weight { kPeriod, kSamples };

// One event, sorted, with the thread's name as the root. A ';' in a name becomes ':'.
void write_folded(const profile::Profile& profile, uint32_t event, Weight weight, Output& out,
                  bool marks_kinds = false);

}  // namespace sonde::exporters
