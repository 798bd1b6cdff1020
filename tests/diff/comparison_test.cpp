#include <algorithm>
#include <random>

#include "made_profile.h"
#include "sonde/diff/comparison_output.h"
#include "test_support.h"

namespace sonde::diff {
namespace {

using testing::contains;
using Stacks = std::vector<testing::MadeStack>;

profile::Profile merged(const Stacks& before, const Stacks& after) {
  profile::Profile both = testing::made_profile(before, "old");
  both.merge(testing::made_profile(after, "new"));
  return both;
}

Result<Comparisons> compared(const profile::Profile& both, bool children = false,
                             const std::vector<std::string>& events = {}) {
  return compare_events(both, flamegraph::FlameTree(both, flamegraph::Matching::kAcrossBuilds), events, children);
}

Comparison only_comparison(const profile::Profile& both, bool children = false) {
  return testing::must(compared(both, children)).events.at(0);
}

// Two simulated runs of a program whose 200 functions have shares that fall as 1/rank.
Comparison compare_runs(std::mt19937& random, double slowdown) {
  const auto run = [&](double cost) {
    Stacks stacks;
    for (int rank = 1; rank <= 200; ++rank)
      stacks.push_back({std::to_string(rank), std::poisson_distribution<uint64_t>(2000.0 / rank * cost)(random)});
    return stacks;
  };
  const Stacks before = run(1);
  return only_comparison(merged(before, run(slowdown)));
}

TEST(Comparison, NoiseIsRarelyMarkedAndASlowdownAlwaysIs) {
  std::mt19937 random(2);
  int marked = 0, tripped = 0, caught = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Comparison same = compare_runs(random, 1);
    marked += std::any_of(same.functions.begin(), same.functions.end(),
                          [](const Change& c) { return c.cost_exceeds_noise() || c.share_exceeds_noise(); });
    tripped += !same.regressions(5).empty();
    caught += !compare_runs(random, 1.1).regressions(5).empty();
  }
  EXPECT_LE(marked, 6);
  EXPECT_LE(tripped, 1);
  EXPECT_EQ(caught, 300);
}

TEST(Comparison, ChildrenCountRecursionOnceAndClonesAsOne) {
  const Comparison comparison = only_comparison(merged({{"f;g;f", 10}}, {{"f.isra.0;g;f", 30}, {"f", 5}}), true);
  ASSERT_EQ(comparison.functions.size(), 2);
  EXPECT_EQ(comparison.functions[0].label.name, "f");
  EXPECT_EQ(comparison.functions[0].before.samples, 10);
  EXPECT_EQ(comparison.functions[0].after.samples, 35);
  EXPECT_EQ(comparison.functions[1].relative_change(), "+200.0%");
}

TEST(Comparison, NoiseDoesNotDependOnHowAFunctionsSamplesAreSplit) {
  const auto noise_with = [](const std::vector<profile::Totals>& parts) {
    profile::Profile both = testing::made_profile({{"f", 4}}, "old", {.stacks = false});
    const profile::ContextId context = both.intern_context({.source = both.add_source({"new"})});
    for (const profile::Totals& part : parts)
      both.add_bucket({context, both.buckets()[0].leaf, profile::kEmptyStack, part.period, part.samples});
    return only_comparison(both).functions.at(0).cost_noise;
  };
  EXPECT_EQ(noise_with({{1'000'000, 1}, {7'000'000, 1}}), noise_with({{8'000'000, 2}}));
}

TEST(Comparison, AnEventOfOneSideIsNamedAndLeftOut) {
  const profile::Profile both = merged({{"f"}}, {{"f"}, {.stack = "f", .event = 1}});
  const Comparisons comparisons = testing::must(compared(both));
  EXPECT_EQ(comparisons.events.size(), 1);
  EXPECT_EQ(comparisons.notices.at(0).message, "only new has samples of faults, so that event is not compared");
  EXPECT_EQ(compared(both, false, {"faults"}).error().message,
            "there is nothing to compare: only new has samples of faults");
}

TEST(Verdict, NamesRegressionsAndDoubtsAPassOnFewSamples) {
  const profile::Profile slower = merged({{"f", 1000}, {"g", 1000}}, {{"f", 1500}, {"g", 1000}});
  const Verdict verdict = judge(slower, only_comparison(slower), 5);
  ASSERT_EQ(verdict.regressions.size(), 2);
  EXPECT_EQ(verdict.regressions[1].message, "regression in cpu-clock: f went from 1.00 s to 1.50 s (+50.0%)");
  EXPECT_TRUE(verdict.doubts.empty());

  const profile::Profile brief = merged({{"f", 10}}, {{"f", 12}});
  EXPECT_TRUE(contains(judge(brief, only_comparison(brief), 5).doubts.at(0).message, "passes as noise"));
}

TEST(ComparisonOutput, TheTableAndTheJsonSayTheSame) {
  const profile::Profile both = merged({{"f", 1000}, {"k:gone", 1000}, {"tiny", 1}}, {{"f", 2000}, {"tiny", 1}});
  const std::vector<Comparison> comparisons = {only_comparison(both)};
  Output table, json;
  print_comparisons(both, comparisons, {}, table);
  write_comparisons_json(both, comparisons, {.fail_above = 5}, json);
  for (const char* line :
       {"   49.98%  99.95%  +49.98 *    1.00 s    2.00 s   +1.00 s  +100.0% *  [.] f\n",
        "   49.98%   0.00%  -49.98 *    1.00 s      0 ns   -1.00 s     gone *  [k] gone\n", "# 1 more under 0.1%"})
    EXPECT_TRUE(contains(table.buffer(), line)) << table.buffer();
  for (const char* part : {R"({"symbol":"f","dso":"","kernel":false,"old":{"cost":1000000000,"samples":1000,)",
                           R"("cost_change":-1000000000,)", R"("failed":true)"})
    EXPECT_TRUE(contains(json.buffer(), part)) << json.buffer();
}

}  // namespace
}  // namespace sonde::diff
