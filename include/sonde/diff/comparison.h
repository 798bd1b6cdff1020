// What changed between two recordings, and which of the changes are more than sampling noise.
// Both are in one profile: its source 0 is the old one, and its source 1 the new.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"
#include "sonde/flamegraph/flame_tree.h"
#include "sonde/profile/profile.h"

namespace sonde::diff {

constexpr uint32_t kOldSource = 0, kNewSource = 1;

struct Cost {
  uint64_t period = 0, samples = 0;
  double squares = 0;  // of the samples' periods, which estimates the variance of their sum

  Cost& operator+=(const Cost& other);
};

struct Change {
  flamegraph::Label label;
  Cost before, after;
  double share_before = 0, share_after = 0;  // in percent
  // The largest changes that sampling alone is likely to give: in the event's unit, and in points.
  double cost_noise = 0, share_noise = 0;

  double cost_change() const { return static_cast<double>(after.period) - static_cast<double>(before.period); }
  double share_change() const { return share_after - share_before; }
  bool cost_exceeds_noise() const;
  bool share_exceeds_noise() const;
  // "+10.2%", or "new" or "gone".
  std::string relative_change() const;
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

// The tree must have all of the buckets. With `children`, a function's cost includes its callees'.
Comparison compare(const profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t event, bool children);

struct Comparisons {
  std::vector<Comparison> events;  // never empty
  std::vector<Notice> notices;     // of the events that only one side has
};
// Each event that both sides have, or only those named. Fails where there is none.
Result<Comparisons> compare_events(const profile::Profile& profile, const flamegraph::FlameTree& tree,
                                   const std::vector<std::string>& only_events, bool children);

struct Verdict {
  std::vector<Error> regressions;
  std::vector<Notice> doubts;  // where it passes, but has too few samples to have seen such a rise
};
Verdict judge(const profile::Profile& profile, const Comparison& comparison, double percent);

}  // namespace sonde::diff
