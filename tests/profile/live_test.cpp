#include "sonde/profile/live.h"

#include "test_support.h"

namespace sonde::profile {
namespace {

class Decay : public ::testing::TestWithParam<uint64_t> {};

// Half of the samples are in one bucket, and each of the others is from a thread that is never seen again.
TEST_P(Decay, IsFairToThinlySpreadSamplesAndStaysBounded) {
  const uint64_t period = GetParam();
  std::minstd_rand random;
  Profile shown;
  int32_t next_tid = 2;
  for (int update = 0; update < 100; ++update) {
    Profile next;
    next.add_event({"event"});
    const replay::FrameId leaf = next.frames().intern_name("leaf", replay::FrameKind::kNative);
    next.add_bucket({next.intern_context({0, 1, 1}), leaf, kEmptyStack, 200 * period, 200});
    for (int sample = 0; sample < 200; ++sample)
      next.add_bucket({next.intern_context({0, 1, next_tid++}), leaf, kEmptyStack, period, 1});
    fade_into(next, shown, random);
    shown = std::move(next);
  }
  EXPECT_NEAR(static_cast<double>(shown.totals()[0].period) / period, 8 * 400, 80);
  EXPECT_NEAR(static_cast<double>(shown.buckets()[0].period) / shown.totals()[0].period, 0.5, 0.015);
  EXPECT_LT(shown.contexts().size(), 200 * 30);
}

INSTANTIATE_TEST_SUITE_P(Periods, Decay, ::testing::Values(1, 250'000));

}  // namespace
}  // namespace sonde::profile
