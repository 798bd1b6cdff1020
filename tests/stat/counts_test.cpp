#include "sonde/stat/print.h"
#include "test_support.h"

namespace sonde::counting {
namespace {

using testing::contains;

Count count_of(std::string event, Role role, uint64_t value, uint64_t enabled = 1000, uint64_t running = 1000) {
  Count count{std::move(event)};
  count.role = role;
  Total total;
  total.add(value, enabled, running);
  count.add_run(total);
  return count;
}

std::string printed(std::vector<Count> counts, const Style& style = {}) {
  Table table{.counts = std::move(counts)};
  table.elapsed.add(2);
  Output out;
  print_table(table, style, out);
  return out.buffer();
}

TEST(Total, ScalesEachCounterByItsOwnShareOfTime) {
  Total total;
  total.add(100, 1000, 250);
  total.add(50, 1000, 1000);
  EXPECT_EQ(total.value, 450);
  total.add(100, 1000, 250, false);
  EXPECT_EQ(total.value, 550);
}

TEST(Total, LargeCountsDoNotOverflow) {
  Total total;
  total.add(uint64_t{1} << 50, uint64_t{1} << 42, uint64_t{1} << 41);
  EXPECT_EQ(total.value, static_cast<double>(uint64_t{1} << 51));
}

TEST(Spread, IsTheErrorOfTheMean) {
  Spread spread;
  for (const double value : {2, 4, 4, 4, 5, 5, 7, 9}) spread.add(value);
  EXPECT_DOUBLE_EQ(spread.mean(), 5);
  EXPECT_NEAR(spread.error(), 0.755929, 1e-6);
}

TEST(Print, MarksAMultiplexedCountInEveryLayout) {
  const Count count = count_of("branches", Role::kBranches, 1000, 4000, 1000);
  EXPECT_TRUE(contains(printed({count}, {.group_digits = true}), " 4,000  branches"));
  EXPECT_TRUE(contains(printed({count}), "(25.00%)\n"));
  EXPECT_EQ(printed({count}, {Style::Format::kSeparated, ";"}), "4000;;branches;1000;25.00;;\n");
  EXPECT_TRUE(contains(printed({count}, {Style::Format::kJson}), "\"pcnt-running\" : 25.00"));
}

TEST(Print, AMissingCountIsNeverZero) {
  Count unsupported{"cycles"};
  unsupported.supported = false;
  const std::string text = printed({unsupported, count_of("branches", Role::kBranches, 0, 1000, 0)});
  EXPECT_TRUE(contains(text, "<not supported>  cycles\n"));
  EXPECT_TRUE(contains(text, "<not counted>  branches"));
  EXPECT_TRUE(contains(text, "(0.00%)"));
}

TEST(Print, DerivedFigures) {
  const std::string text = printed(
      {count_of("task-clock", Role::kClock, 1'000'000'000), count_of("cycles", Role::kCycles, 1'500'000'000, 1000, 500),
       count_of("instructions", Role::kInstructions, 4'500'000'000), count_of("branches", Role::kBranches, 200'000'000),
       count_of("branch-misses", Role::kBranchMisses, 5'000'000), count_of("L1-dcache-loads", Role::kCacheLoads, 1000),
       count_of("L1-dcache-load-misses", Role::kCacheLoadMisses, 30)});
  for (const char* figure : {"#    0.500 CPUs utilized", "#    3.000 GHz", "#    1.50  insn per cycle",
                             "#  200.000 M/sec", "#    2.50% of all branches", "#    3.00% of all L1-dcache accesses"})
    EXPECT_TRUE(contains(text, figure)) << figure << text;
}

TEST(Print, NoRatioOfCountsFromDifferentScopes) {
  Count user_instructions = count_of("instructions:u", Role::kInstructions, 100);
  user_instructions.scope = 2;
  EXPECT_FALSE(contains(printed({count_of("cycles", Role::kCycles, 100), user_instructions}), "per cycle"));
}

}  // namespace
}  // namespace sonde::counting
