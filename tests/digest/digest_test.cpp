#include <cmath>
#include <map>
#include <random>

#include "sonde/digest/comparison.h"
#include "sonde/digest/folded.h"
#include "test_support.h"

namespace sonde::digest {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

std::string refolded(std::string_view text) {
  Digest digest;
  must(add_folded(text, "file", digest));
  Output out;
  write_folded(digest, 0, Weight::kPeriod, out);
  return out.buffer();
}

std::string refusal(std::string_view text) {
  Digest digest;
  return failure(add_folded(text, "file", digest));
}

TEST(Folded, ReadsWhatOtherToolsAndEditorsWrite) {
  EXPECT_EQ(refolded("\xef\xbb\xbf"
                     "b;c d 2\r\n\r\n  a\t1  \r\nb;;c d; 3"),
            "a 1\nb;c d 5\n");
  EXPECT_EQ(refolded("a 1\rb 2\r"), "a 1\nb 2\n");
  EXPECT_EQ(refolded("a;f_[k] 1e3\n"), "a;f 1000\n");
  EXPECT_EQ(refolded("a 0.25\nb 2\n"), "a 250\nb 2000\n");
}

TEST(Folded, CountsTheLinesThatItLeavesOut) {
  Digest digest;
  must(add_folded("a 1\nb 2\nno weight\nc -1\n", "file", digest));
  ASSERT_EQ(digest.notices.size(), 1);
  EXPECT_TRUE(contains(digest.notices[0].message, "2 line(s) with no stack or no weight, the first at line 3"));
}

TEST(Folded, RefusesWhatIsNotFolded) {
  EXPECT_TRUE(contains(refusal("\n"), "holds no stacks"));
  EXPECT_TRUE(contains(refusal("prose\nmore prose\nchapter 1\n"), "neither a recording nor folded stacks"));
  EXPECT_TRUE(contains(refusal("a 9223372036854775807\nb 1\n"), "add up to more than"));
  EXPECT_TRUE(contains(refusal("\xff\xfe"
                               "a"),
                       "UTF-16"));
  EXPECT_FALSE(looks_like_text("PERF"));
  EXPECT_TRUE(looks_like_text("PERFORM;x 1"));
}

TEST(FlameTree, SumsAndSortsRandomStacksAsAMapDoes) {
  std::mt19937 random(1);
  std::map<std::string, uint64_t> sums;
  std::string text, expected;
  for (int line = 0; line < 3000; ++line) {
    std::string stack = "r";
    for (unsigned depth = random() % 6; depth > 0; --depth) stack += {';', static_cast<char>('a' + random() % 4)};
    const uint64_t weight = 1 + random() % 100;
    sums[stack] += weight;
    text += fmt::format("{} {}\n", stack, weight);
  }
  for (const auto& [stack, sum] : sums) expected += fmt::format("{} {}\n", stack, sum);
  EXPECT_EQ(refolded(text), expected);
}

TEST(StableName, DropsOnlyWhatCompilersAdd) {
  for (const char* name :
       {"f.isra.0", "f.part.12.constprop.3", "f.cold", "f.cold.1", "f.llvm.123", "f [clone .cold]", "f@@V_2"})
    EXPECT_EQ(stable_name(name), "f");
  for (const char* name : {"main.partition", "io.coldStart", "a.part.b", "f@plt"}) EXPECT_EQ(stable_name(name), name);
}

TEST(Event, ModifiersThatLeaveTheCostAloneDoNotTellEventsApart) {
  EXPECT_EQ(Event{"cycles:pppH"}.key(), "cycles");
  EXPECT_EQ(Event{"cycles:uP"}.key(), "cycles:u");
  EXPECT_EQ(Event{"sched:sched_switch"}.key(), "sched:sched_switch");
}

TEST(Comparison, NoiseIsTheNormalQuantile) {
  EXPECT_NEAR(noise_deviations(1), 2.5758, 1e-4);
  EXPECT_NEAR(noise_deviations(10), 3.2905, 1e-4);
}

// Two simulated runs of a program whose 200 functions have shares that fall as 1/rank.
Comparison compare_runs(std::mt19937& random, double slowdown) {
  Digest digest;
  digest.events.intern({"cycles"});
  digest.modules.intern({});
  for (uint32_t side = 0; side < 2; ++side) {
    const uint32_t thread = digest.threads.intern({side});
    for (int rank = 1; rank <= 200; ++rank) {
      const uint32_t location = digest.locations.intern({digest.functions.intern({std::to_string(rank)})});
      const uint64_t samples = std::poisson_distribution<uint64_t>(2000.0 / rank * (side ? slowdown : 1))(random);
      digest.entries.push_back({0, thread, digest.stacks.add(0, location), samples * 1000, samples});
    }
  }
  return compare(digest, FlameTree(digest, Matching::kAcrossBuilds), 0, false);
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

}  // namespace
}  // namespace sonde::digest
