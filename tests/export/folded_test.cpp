#include "sonde/export/folded.h"

#include <map>
#include <random>

#include "test_support.h"

namespace sonde::exporters {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

std::string refolded(std::string_view text) {
  profile::Profile profile;
  must(add_folded(text, "file", profile));
  Output out;
  write_folded(profile, 0, Weight::kPeriod, out);
  return out.buffer();
}

std::string refusal(std::string_view text) {
  profile::Profile profile;
  return failure(add_folded(text, "file", profile));
}

TEST(Folded, ReadsWhatOtherToolsAndEditorsWrite) {
  EXPECT_EQ(refolded("\xef\xbb\xbf"
                     "b;c d 2\r\n\r\n  a\t1  \r\nb;;c d; 3"),
            "a 1\nb;c d 5\n");
  EXPECT_EQ(refolded("a 1\rb 2\r"), "a 1\nb 2\n");
  EXPECT_EQ(refolded(std::string_view("\xff\xfe\xe9\0 \0007\0\r\0\n\0", 12)), "é 7\n");
  EXPECT_EQ(refolded("a;f_[k] 1e3\n"), "a;f 1000\n");
  EXPECT_EQ(refolded("a 0.25\nb 2\n"), "a 250\nb 2000\n");
}

TEST(Folded, SumsWeightsBeforeItRoundsThem) {
  std::string text = "cold 0.002\n";
  for (int line = 0; line < 1000; ++line) text += "hot 0.0004\n";
  EXPECT_EQ(refolded(text), "cold 2\nhot 400\n");
  EXPECT_EQ(refolded("a 0.000002\nb 5\n"), "a 2\nb 5000000\n");
  EXPECT_EQ(refolded("a 0.0014\nb 0.0024\n"), "a 1400\nb 2400\n");
}

TEST(Folded, FilesWithAndWithoutFractionsShareOneUnit) {
  profile::Profile profile;
  for (const std::string_view text : {"a 1\n", "a 0.5\n", "a 2\n"}) must(add_folded(text, "file", profile));
  ASSERT_EQ(profile.events().size(), 1);
  EXPECT_EQ(profile.events()[0].name, "thousandths");
  EXPECT_EQ(profile.totals()[0].period, 3500);
}

TEST(Folded, HasTwoCountsOnlyWhereEveryLineHas) {
  constexpr std::string_view kBoth = "# note\napp;pool 1 30 50\napp;new 0 5\n";
  EXPECT_TRUE(is_differential(kBoth));
  EXPECT_FALSE(is_differential("app;pool 1 30\napp;main 5\n"));
  EXPECT_FALSE(is_differential("12 30\n"));
  for (const auto& [count, expected] :
       {std::pair(Count::kBefore, "app;pool 1 30\n"), {Count::kAfter, "app;new 5\napp;pool 1 50\n"}}) {
    profile::Profile profile;
    must(add_folded(kBoth, "file", profile, count));
    Output out;
    write_folded(profile, 0, Weight::kPeriod, out);
    EXPECT_EQ(out.buffer(), expected);
  }
}

TEST(Folded, CountsTheLinesThatItLeavesOut) {
  profile::Profile profile;
  must(add_folded("a 1\nb 2\nno weight\nc -1\n", "file", profile));
  ASSERT_EQ(profile.notices().size(), 1);
  EXPECT_TRUE(contains(profile.notices()[0].message, "2 line(s) with no stack or no weight, the first at line 3"));
}

TEST(Folded, RefusesWhatIsNotFolded) {
  EXPECT_TRUE(contains(refusal("\n"), "holds no stacks"));
  EXPECT_TRUE(contains(refusal("prose\nmore prose\nchapter 1\n"), "neither a recording nor folded stacks"));
  EXPECT_TRUE(contains(refusal("a 9223372036854775807\nb 1\n"), "add up to more than"));
}

TEST(Folded, SumsAndSortsRandomStacksAsAMapDoes) {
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

TEST(Folded, FilesMergeUntilTheirSumIsTooLarge) {
  profile::Profile profile;
  must(add_folded("a;b 1\nc 4611686018427387904\n", "first", profile));
  must(add_folded("a;b 2\n", "second", profile));
  Output out;
  write_folded(profile, 0, Weight::kPeriod, out);
  EXPECT_EQ(out.buffer(), "a;b 3\nc 4611686018427387904\n");
  EXPECT_TRUE(contains(failure(add_folded("d 4611686018427387904\n", "third", profile)), "in third add up to more"));
}

}  // namespace
}  // namespace sonde::exporters
