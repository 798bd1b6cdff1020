#include "sonde/record/round_pacer.h"

#include "test_support.h"

namespace sonde::record {
namespace {

struct Pacing : ::testing::Test {
  // Whether it hurries after that many such rounds.
  bool after(int rounds, uint64_t unwound, uint64_t wanted) {
    for (int round = 0; round < rounds; ++round) {
      counts.in_kernel += unwound;
      counts.wanted_rules += wanted;
      pacer.end_round(counts);
    }
    return pacer.patience_nanos() != UINT64_MAX;
  }

  bpf::WalkCounts counts;
  RoundPacer pacer;
};

TEST_F(Pacing, HurriesAtTheStartAndWhileManyRulesAreWantedButNotForEver) {
  EXPECT_TRUE(after(0, 0, 0));
  EXPECT_FALSE(after(10, 0, 0));
  EXPECT_FALSE(after(1, 95, 5));
  EXPECT_TRUE(after(1, 50, 50));
  EXPECT_FALSE(after(1000, 0, 100));
  EXPECT_FALSE(after(1, 100, 0));
  EXPECT_TRUE(after(1, 0, 100));
}

}  // namespace
}  // namespace sonde::record
