#include "sonde/diff/runs.h"

#include <random>

#include "made_profile.h"
#include "sonde/diff/student.h"
#include "sonde/flamegraph/noise.h"
#include "test_support.h"

namespace sonde::diff {
namespace {

using flamegraph::FlameTree;
using testing::contains;
using testing::kMadePeriod;
using Recorded = std::vector<testing::MadeStack>;

profile::Profile profile_of(const std::vector<Recorded>& runs) {
  profile::Profile all;
  for (const Recorded& run : runs) all.merge(testing::made_profile(run, fmt::format("run{}", all.sources().size())));
  return all;
}

FlameTree tree_of(const profile::Profile& profile) { return {profile, flamegraph::Matching::kAcrossBuilds}; }

// Half of the runs are old.
Comparison comparison_of(const profile::Profile& profile, bool children = false) {
  const uint32_t first_new = profile.sources().size() / 2;
  return testing::must(compare_events(profile, tree_of(profile), {}, children, first_new)).events.at(0);
}

std::vector<std::string> culprits(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const Change* change : comparison.regressions(5)) names.push_back(change->label.name);
  return names;
}

TEST(Student, AgreesWithTheTables) {
  const double one_percent = flamegraph::noise_deviations(1);
  for (const auto& [freedom, t] : {std::pair{1, 63.657}, {2, 9.925}, {3, 5.841}, {8, 3.355}, {29, 2.756}, {120, 2.617}})
    EXPECT_NEAR(student_deviations(one_percent, freedom), t, 0.001) << freedom;
}

TEST(Runs, NoiseIsTheirSpreadAndCostsAreMeans) {
  const Change total =
      comparison_of(
          profile_of({{{"f", 9000}}, {{"f", 10000}}, {{"f", 11000}}, {{"f", 10000}}, {{"f", 11000}}, {{"f", 12000}}}))
          .total;
  EXPECT_EQ(total.before.period, 10000 * kMadePeriod);
  EXPECT_EQ(total.after.samples, 33000);
  const double t_of_four = 4.604;
  EXPECT_NEAR(total.cost_noise / kMadePeriod, t_of_four * 1000 * std::sqrt(2.0 / 3), 1);
  EXPECT_FALSE(total.cost_exceeds_noise());
}

TEST(Runs, ThatAgreeByLuckStillHaveSamplingNoise) {
  const Comparison comparison = comparison_of(profile_of({{{"f", 100}}, {{"f", 100}}, {{"f", 110}}, {{"f", 110}}}));
  EXPECT_FALSE(comparison.total.cost_exceeds_noise());
}

// Load slows each whole run by its own amount. The new runs spend `slowdown` times as long in the first function.
Comparison under_load(std::mt19937& random, int runs_each, double slowdown) {
  constexpr int kFunctions = 20;
  std::vector<Recorded> runs;
  for (int index = 0; index < 2 * runs_each; ++index) {
    const double load = std::normal_distribution(1.0, 0.08)(random);
    Recorded& run = runs.emplace_back();
    for (int rank = 1; rank <= kFunctions; ++rank) {
      const double mean = 5000.0 / rank * load * (rank == 1 && index >= runs_each ? slowdown : 1);
      run.push_back({std::to_string(rank), std::poisson_distribution<uint64_t>(mean)(random)});
    }
  }
  return comparison_of(profile_of(runs));
}

TEST(Runs, SeveralTellLoadFromASlowdownWhereOneCannot) {
  std::mt19937 random(4);
  int false_with_one = 0, false_with_five = 0, caught_with_five = 0;
  for (int trial = 0; trial < 200; ++trial) {
    false_with_one += !culprits(under_load(random, 1, 1)).empty();
    false_with_five += !culprits(under_load(random, 5, 1)).empty();
    caught_with_five += !culprits(under_load(random, 5, 1.25)).empty();
  }
  EXPECT_GE(false_with_one, 40);
  EXPECT_LE(false_with_five, 4);
  EXPECT_GE(caught_with_five, 190);
}

TEST(Runs, AShareThatRisesBecauseOtherCodeGotCheaperIsNoRegression) {
  const auto run = [](uint64_t f, uint64_t g) { return Recorded{{"f", f}, {"g", g}}; };
  const Comparison comparison = comparison_of(profile_of(
      {run(9000, 9000), run(10000, 10000), run(11000, 11000), run(10000, 5000), run(11000, 5500), run(12000, 6000)}));
  EXPECT_TRUE(comparison.functions.at(1).share_exceeds_noise());
  EXPECT_TRUE(culprits(comparison).empty());
}

TEST(Runs, ASmallGainElsewhereOnABusierMachineIsNoRegression) {
  std::vector<Recorded> runs;
  for (const uint64_t load : {9000, 10000, 11000}) runs.push_back({{"f", load}, {"g", load}, {"tuned", load}});
  for (const uint64_t load : {10000, 11000, 12000}) runs.push_back({{"f", load}, {"g", load}, {"tuned", load * 4 / 5}});
  const Comparison comparison = comparison_of(profile_of(runs));
  EXPECT_TRUE(comparison.functions.back().share_exceeds_noise());
  EXPECT_TRUE(culprits(comparison).empty());
}

TEST(Runs, OneWithoutTheEventIsNotARunThatCostNothing) {
  const profile::Profile profile = profile_of({{{"f", 10}}, {{.stack = "f", .event = 1}}, {{"f", 10}}, {{"f", 10}}});
  const Comparisons compared = testing::must(compare_events(profile, tree_of(profile), {"cpu-clock"}, false, 2));
  EXPECT_EQ(compared.events.at(0).total.cost_change(), 0);
  EXPECT_TRUE(contains(compared.notices.at(0).message, "run1 has no samples of cpu-clock"));
}

TEST(Runs, ThePageGetsMeansAndABarAboveWhatIsNoise) {
  profile::Profile profile = profile_of({{{"a;f", 8000}}, {{"a;f", 12000}}, {{"a;f", 10000}}, {{"a;f", 14000}}});
  const FlameTree tree = tree_of(profile);
  Comparison comparison = comparison_of(profile);
  const double rise_in_deviations = (24000 - 20000) / std::sqrt(24000 + 20000);
  EXPECT_LT(comparison.deviations, rise_in_deviations);
  cover_spread(profile, tree, 2, comparison);
  EXPECT_GT(comparison.deviations, rise_in_deviations);
  EXPECT_GT(comparison.total_deviations, rise_in_deviations);
  average_runs(profile, tree, 2, {&comparison, 1});
  ASSERT_EQ(profile.sources().size(), 2);
  EXPECT_EQ(profile.sources()[kNewSource].name, "run2, run3");
  EXPECT_EQ(profile.totals()[0].period, (10000 + 12000) * kMadePeriod);
}

// 60 callers, each of which goes from 20 samples to 30 in `callee`, or in itself.
profile::Profile spread_over_callers(const std::string& callee) {
  std::vector<Recorded> runs(2, {{"main;steady", 20000}});
  for (int caller = 0; caller < 60; ++caller) {
    runs[0].push_back({fmt::format("main;caller{}{}", caller, callee), 20});
    runs[1].push_back({fmt::format("main;caller{}{}", caller, callee), 30});
  }
  return profile_of(runs);
}

TEST(ScatteredChange, AFunctionIsJudgedOverAllOfItsCallers) {
  for (const bool children : {false, true})
    EXPECT_EQ(culprits(comparison_of(spread_over_callers(";hash"), children)), std::vector<std::string>{"hash"});
}

TEST(ScatteredChange, CodeInlinedIntoManyCallersIsJudgedTogether) {
  EXPECT_EQ(culprits(comparison_of(spread_over_callers(""))), std::vector<std::string>{"60 small functions together"});
  EXPECT_FALSE(comparison_of(spread_over_callers(";hash")).scattered);
}

TEST(Levelling, OnlySomeRunsHavingStacksLeavesNoneWithThem) {
  profile::Profile profile = profile_of({{{"f", 10}}, {{"main;f", 10}}});
  EXPECT_TRUE(contains(level_stacks(profile, {true, true}).at(0).message,
                       "run1 has call stacks for cpu-clock and run0 has none"));
  const Comparison comparison = comparison_of(profile, true);
  ASSERT_EQ(comparison.functions.size(), 1);
  EXPECT_EQ(comparison.functions[0].cost_change(), 0);

  profile::Profile both = profile_of({{{"main;f", 10}}, {{"main;f", 10}}});
  EXPECT_TRUE(level_stacks(both, {true, true}).empty());
  EXPECT_EQ(comparison_of(both, true).functions.size(), 2);
}

TEST(Levelling, RootsRunLosesItsKernelTimeBesideAUsers) {
  profile::Profile profile = profile_of({{{"main;f", 10}, {"main;f;k:copy", 90}}});
  EXPECT_TRUE(level_privileges(profile).empty());
  profile::Profile users = testing::made_profile({{"main;f", 10}}, "users");
  users.rescale(0, 1, "cpu-clock:uppp");
  profile.merge(std::move(users));
  EXPECT_TRUE(contains(level_privileges(profile).at(0).message, "just user code is compared"));
  ASSERT_EQ(profile.events().size(), 1);
  EXPECT_EQ(comparison_of(profile).total.before.samples, 10);
  EXPECT_EQ(comparison_of(profile).total.cost_change(), 0);
}

}  // namespace
}  // namespace sonde::diff
