// perf's diff: each row's share of a baseline, and how one or more other recordings differ from that.
#pragma once

#include <span>
#include <string>

#include "sonde/base/output.h"
#include "sonde/profile/histogram.h"

namespace sonde::diff {

struct ShareTableOptions {
  enum class Computation { kDelta, kAbsoluteDelta, kRatio, kWeightedDifference };

  // perf's -c: "delta", "delta-abs", "ratio" or "wdiff:OLD,NEW".
  Status parse_computation(std::string_view text);

  Computation computation = Computation::kAbsoluteDelta;
  int64_t old_weight = 1, new_weight = 1;
  size_t order = 1;  // the file whose figures order the rows
  bool baseline_only = false, periods = false, formulas = false, headings = true;
  std::string separator;
  profile::HistogramOptions rows{.keys = {profile::SortKey::kObject, profile::SortKey::kSymbol}, .children = false};
};

// A table for each event of the first profile, which is the baseline.
Status print_share_tables(std::span<const profile::Profile> profiles, const ShareTableOptions& options, Output& out);

}  // namespace sonde::diff
