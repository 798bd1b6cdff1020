// Comparisons as a table for people, as JSON for programs, and as a differential flame graph.
// The profile must have one source for each side: see average_runs().
#pragma once

#include <optional>
#include <span>

#include "sonde/base/output.h"
#include "sonde/diff/comparison.h"

namespace sonde::diff {

struct ComparisonStyle {
  bool children = false;
  bool colour = false;
  double percent_limit = 0.1;  // hides the functions that are under this share on both sides, unless they are marked
  std::optional<double> fail_above;
};

void print_comparisons(const profile::Profile& profile, std::span<const Comparison> comparisons,
                       const ComparisonStyle& style, Output& out);
void write_comparisons_json(const profile::Profile& profile, std::span<const Comparison> comparisons,
                            const ComparisonStyle& style, Output& out);
void write_comparisons_page(const profile::Profile& profile, const flamegraph::FlameTree& tree,
                            std::span<const Comparison> comparisons, Output& out);

}  // namespace sonde::diff
