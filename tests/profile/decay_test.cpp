#include "sonde/profile/decay.h"

#include "test_support.h"

namespace sonde::profile {
namespace {

class Decay : public ::testing::TestWithParam<uint64_t> {};

// Half of the samples are in one bucket, and each of the others is from a thread that is never seen again.
TEST_P(Decay, IsFairToThinlySpreadSamplesAndStaysBounded) {
  const uint64_t period = GetParam();
  const perfdata::Metadata metadata;
  replay::Replay replay(metadata, {});
  DecayingProfile profiles(replay, {});
  int32_t next_tid = 2;
  for (int update = 0; update < 100; ++update) {
    profiles.incoming().add({0, 1, 1}, 0, {}, {200 * period, 200});
    for (int sample = 0; sample < 200; ++sample) profiles.incoming().add({0, 1, next_tid++}, 0, {}, {period, 1});
    profiles.update(true);
  }
  const Profile& shown = profiles.shown();
  EXPECT_NEAR(static_cast<double>(shown.totals()[0].period) / period, 8 * 400, 80);
  EXPECT_NEAR(static_cast<double>(shown.buckets()[0].period) / shown.totals()[0].period, 0.5, 0.015);
  EXPECT_LT(shown.contexts().size(), 200 * 30);

  profiles.update(false);
  EXPECT_TRUE(profiles.shown().buckets().empty());
}

INSTANTIATE_TEST_SUITE_P(Periods, Decay, ::testing::Values(1, 250'000));

}  // namespace
}  // namespace sonde::profile
