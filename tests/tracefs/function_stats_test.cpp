#include "sonde/tracefs/function_stats.h"

#include <algorithm>
#include <random>

#include "test_support.h"

namespace sonde::tracefs {
namespace {

using CallKind = FunctionEvent::Kind;

TEST(LatencyHistogram, PercentilesAreWithinTheirPrecision) {
  std::mt19937_64 random(1);
  LatencyHistogram histogram;
  std::vector<uint64_t> durations(10'000);
  for (uint64_t& duration : durations) {
    duration = random() >> (20 + random() % 44);
    histogram.on_event({.kind = CallKind::kExit, .duration = duration});
  }
  std::sort(durations.begin(), durations.end());
  for (const size_t rank : {100, 2500, 5000, 9000, 9990, 10'000})
    EXPECT_NEAR(histogram.percentile(rank / 1e4), durations[rank - 1], durations[rank - 1] * 0.004);
}

TEST(FunctionProfile, SelfTimeFollowsATaskAcrossCpus) {
  FunctionProfile profile;
  for (const FunctionEvent& event : std::initializer_list<FunctionEvent>{
           {.kind = CallKind::kEntry, .cpu = 0, .tid = 1, .depth = 0, .function = 0x10},
           {.kind = CallKind::kEntry, .cpu = 0, .tid = 1, .depth = 1, .function = 0x20},
           {.kind = CallKind::kEntry, .cpu = 0, .tid = 2, .depth = 0, .function = 0x20},
           {.kind = CallKind::kExit, .cpu = 1, .tid = 1, .depth = 1, .function = 0x20, .duration = 30},
           {.kind = CallKind::kExit, .cpu = 0, .tid = 2, .depth = 0, .function = 0x20, .duration = 50},
           {.kind = CallKind::kExit, .cpu = 1, .tid = 1, .depth = 0, .function = 0x10, .duration = 100}})
    profile.on_event(event);
  const auto rows = profile.rows(KernelSymbols("20 t inner\n10 T outer\n10 t alias\n"), FunctionProfile::Order::kSelf);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(std::tie(rows[0].name, rows[0].calls, rows[0].total, rows[0].self, rows[0].max),
            std::tuple("inner", 2U, 80U, 80U, 50U));
  EXPECT_EQ(std::tie(rows[1].name, rows[1].total, rows[1].self), std::tuple("outer", 100U, 70U));
}

}  // namespace
}  // namespace sonde::tracefs
