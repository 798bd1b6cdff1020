// Ways to change samples, or to tell them apart further, before they are counted.
#pragma once

#include <optional>
#include <vector>

#include "sonde/base/pattern.h"
#include "sonde/base/text.h"

namespace sonde::profile {

enum class SortKey : uint8_t;

constexpr std::string_view kNoParent = "[other]";

struct Shaping {
  // The keys whose cells are worked out for each sample. Context::payload starts with those, and a NUL after each.
  std::vector<SortKey> details;
  std::vector<std::string> labels;  // the keys in the cell of SortKey::kLabel; none for all of the user's
  uint64_t time_quantum = 100 * kNanosPerMilli;
  bool nanoseconds = false;
  std::optional<Pattern> parent;  // the first function in a stack that matches is the sample's parent
  bool parent_is_outermost = false;
  std::optional<Pattern> ignored_callees;  // such a function takes the samples of all that it calls
  bool hides_unnamed = false;              // drops the samples and frames that have no symbol
  bool branches = false;                   // each recorded branch is a sample at its target

  bool is_needed() const { return !details.empty() || ignored_callees || hides_unnamed || branches; }
};

}  // namespace sonde::profile
