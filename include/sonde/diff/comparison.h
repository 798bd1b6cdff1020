// What changed between two sets of runs, and which of the changes are more than noise.
// All are in one profile, with a source for each run: the old ones, and from `first_new` on the new ones.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"
#include "sonde/flamegraph/flame_tree.h"
#include "sonde/profile/profile.h"

namespace sonde::diff {

// The numbers of the sides, and of their sources where each has one.
constexpr uint32_t kOldSource = 0, kNewSource = 1, kSideCount = 2;

constexpr uint32_t side_of(uint32_t source, uint32_t first_new) { return source < first_new ? kOldSource : kNewSource; }

struct Cost {
  uint64_t period = 0, samples = 0;
  double squares = 0;  // of the samples' periods, which estimates the variance of their sum

  Cost& operator+=(const Cost& other);
};

struct Change {
  flamegraph::Label label;
  Cost before, after;                        // the mean period of a side's runs, and the samples of them all
  double share_before = 0, share_after = 0;  // in percent
  // The largest changes that chance is likely to give: in the event's unit, and in points.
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
  std::array<uint32_t, kSideCount> runs{};  // those that have samples of the event
  Change total;
  std::vector<Change> functions;  // largest change in cost first
  // The small functions whose own changes pass as noise, taken together, where that sum does not.
  std::optional<Change> scattered;
  // How many standard deviations of sampling count as noise: in a function, and in the total.
  double deviations = 0, total_deviations = 0;

  // Whether there are runs enough to see how they differ. Otherwise only sampling counts as noise.
  bool has_spread() const { return runs[kOldSource] + runs[kNewSource] > kSideCount; }
  // The total and the functions that got more than `percent` dearer, beyond noise. A function that had less than a
  // fifth of the old total is measured against that fifth, so that small and new ones need a rise that matters.
  std::vector<const Change*> regressions(double percent) const;
};

// The tree must have all of the buckets. With `children`, a function's cost includes its callees'.
Comparison compare(const profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t event, bool children,
                   uint32_t first_new = kNewSource);

struct Comparisons {
  std::vector<Comparison> events;  // never empty
  std::vector<Notice> notices;     // of the events that only some runs have
};
// Each event that both sides have, or only those named. Fails where there is none.
Result<Comparisons> compare_events(const profile::Profile& profile, const flamegraph::FlameTree& tree,
                                   const std::vector<std::string>& only_events, bool children,
                                   uint32_t first_new = kNewSource);

// For a page, which knows only of sampling: raises the deviations above those of every function and frame whose change
// is within the spread between runs.
void cover_spread(const profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t first_new,
                  Comparison& comparison);

struct Verdict {
  std::vector<Error> regressions;
  std::vector<Notice> doubts;  // where it passes, but has too much noise to have seen such a rise
};
Verdict judge(const profile::Profile& profile, const Comparison& comparison, double percent);

}  // namespace sonde::diff
