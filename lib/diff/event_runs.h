// One event's samples, run by run, and the statistics of any sum of them.
//
// Noise is the greater of two measures. Samples are taken to be independent, so sampling gives a cost the variance of
// the sum of its samples' squared periods. And where a side has several runs, those differ among themselves, which is
// judged by Student's t test with the variance of both sides pooled.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <vector>

#include "sonde/diff/comparison.h"

namespace sonde::diff {

// The sums over one side's runs for a function, a frame or the like.
struct SideTally {
  Cost sum;
  double period_squares = 0, shares = 0, share_squares = 0;  // of each run's figure
};
using Tally = std::array<SideTally, kSideCount>;

// How many standard deviations of each sort count as noise.
struct Bar {
  double sampling = 0, spread = 0;
};

class EventRuns {
 public:
  // Samples that are taken to have had equal periods: those of one thread with one stack of functions.
  struct Group {
    uint32_t node;
    profile::Totals weight;

    Cost cost() const;
  };
  struct Run {
    uint32_t source = 0, side = 0;
    std::vector<Group> groups;
    Cost whole;
  };

  EventRuns(const profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t event, uint32_t first_new);

  // Only those that have samples.
  const std::vector<Run>& runs() const { return runs_; }
  const std::array<uint32_t, kSideCount>& counts() const { return counts_; }
  const Tally& whole() const { return whole_; }

  // With `children`, a sample counts once for each function in its stack, however often that recurs.
  std::vector<Tally> by_label(bool children) const;
  // Each with its callees.
  std::vector<Tally> by_node() const;
  // The own costs of the labels that are chosen, as one.
  Tally together(const std::vector<bool>& labels) const;

  // Keeps a false mark unlikely among that many tests against sampling, and against the spread.
  Bar bar(size_t sampling_tests, size_t spread_tests) const;
  Change change(flamegraph::Label label, const Tally& tally, const Bar& bar) const;

 private:
  std::vector<Tally> tally(size_t size, absl::FunctionRef<std::vector<Cost>(const Run&)> costs_of) const;
  std::vector<Cost> node_costs(const Run& run) const;
  std::vector<Cost> own_costs(const Run& run) const;
  std::vector<Cost> inclusive_costs(const Run& run) const;
  uint32_t freedom() const;
  void allow_for_spread(const Tally& tally, double deviations, Change& change) const;

  const flamegraph::FlameTree& tree_;
  std::vector<Run> runs_;
  std::array<uint32_t, kSideCount> counts_{};
  Tally whole_;
};

}  // namespace sonde::diff
