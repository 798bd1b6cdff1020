// A comparison as a table for people and as JSON for programs.
#pragma once

#include <optional>
#include <span>

#include "sonde/base/output.h"
#include "sonde/digest/comparison.h"

namespace sonde::digest {

struct ComparisonStyle {
  bool children = false;
  bool colour = false;
  double percent_limit = 0;  // hides the functions that are under this share on both sides, unless they are marked
  std::optional<double> fail_above;
};

void print_comparisons(const Digest& digest, std::span<const Comparison> comparisons, const ComparisonStyle& style,
                       Output& out);
void write_comparisons_json(const Digest& digest, std::span<const Comparison> comparisons, const ComparisonStyle& style,
                            Output& out);
// "+10.2%", or "new" or "gone".
std::string relative_change(const Change& change);

}  // namespace sonde::digest
