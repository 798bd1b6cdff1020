// What changed between two recordings, and which of the changes are more than sampling noise.
#pragma once

#include <vector>

#include "sonde/digest/flame_tree.h"

namespace sonde::digest {

struct Cost {
  uint64_t period = 0, samples = 0;
  double squares = 0;  // of the samples' periods, which estimates the variance of their sum

  Cost& operator+=(const Cost& other);
};

struct Change {
  Label label;
  Cost before, after;
  double share_before = 0, share_after = 0;  // in percent
  // The largest changes that sampling alone is likely to give: in the event's unit, and in points.
  double cost_noise = 0, share_noise = 0;

  double cost_change() const { return static_cast<double>(after.period) - static_cast<double>(before.period); }
  double share_change() const { return share_after - share_before; }
  bool cost_exceeds_noise() const;
  bool share_exceeds_noise() const;
};

struct Comparison {
  uint32_t event = 0;
  Change total;
  std::vector<Change> functions;  // largest change in cost first
  double deviations = 0;          // how many standard deviations count as noise

  // The total and the functions that got more than `percent` dearer, beyond noise. A function that had less than a
  // fifth of the old total is measured against that fifth, so that small and new ones need a rise that matters.
  std::vector<const Change*> regressions(double percent) const;
};

// How many standard deviations keep the chance of any false mark among `tests` changes at 1%.
double noise_deviations(size_t tests);

// Source 0 against source 1. With `children`, a function's cost includes its callees'.
Comparison compare(const Digest& digest, const FlameTree& tree, uint32_t event, bool children);

}  // namespace sonde::digest
