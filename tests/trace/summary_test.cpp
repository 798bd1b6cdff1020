#include "sonde/trace/summary.h"

#include <cmath>
#include <numeric>
#include <random>

#include "test_support.h"

namespace sonde::trace {
namespace {

void count_call(Summary& summary, int32_t tid, uint64_t duration, uint32_t error = 0) {
  CallTally tally{.pid = tid};
  const uint64_t bits = bits_within_bucket(duration);
  add_to_tally(&tally, duration, bits);
  summary.add({tid, 0, duration_bucket(duration, bits), error}, tally);
}

TEST(Summary, BucketsRiseWithTheDurationAndStayNarrow) {
  const auto bucket = [](uint64_t duration) { return duration_bucket(duration, bits_within_bucket(duration)); };
  for (uint64_t duration = 16; duration < UINT64_MAX / 2; duration += duration / 16 + 1)
    EXPECT_LT(bucket(duration), bucket(duration + duration / 16 + 1)) << duration;
  EXPECT_LT(bucket(UINT64_MAX), kUntimedBucket);
}

TEST(Summary, AgreesWithTheSortedDurations) {
  for (const double spread : {0.0001, 0.5, 3.0}) {
    std::mt19937_64 random(1);
    std::lognormal_distribution<double> lengths(std::log(1e8), spread);
    std::vector<uint64_t> durations(1000);
    Summary summary;
    for (uint64_t& duration : durations) count_call(summary, 1, duration = std::llround(lengths(random)));
    std::ranges::sort(durations);
    const CallFigures figures = summary.threads(false).at(0).calls.at(0);
    EXPECT_EQ(figures.total(), std::accumulate(durations.begin(), durations.end(), uint64_t{0}));
    EXPECT_EQ(figures.percentile(0), durations.front());
    EXPECT_EQ(figures.percentile(100), durations.back());
    EXPECT_NEAR(figures.percentile(50), durations[499], durations[499] / 16.0);
    EXPECT_NEAR(figures.percentile(99), durations[989], durations[989] / 16.0);
    double deviations = 0;
    for (const uint64_t duration : durations) deviations += std::pow(duration - figures.mean(), 2);
    const double expected = std::sqrt(deviations / 999 / 1000) / figures.mean();
    EXPECT_NEAR(figures.relative_error(), expected, expected / 100) << spread;
  }
}

TEST(Summary, CountsACallThatBeganEarlierButDoesNotTimeIt) {
  Summary summary;
  count_call(summary, 1, 500, ENOENT);
  summary.add({1, 0, kUntimedBucket, ENOENT}, {.count = 1});
  const CallFigures figures = summary.threads(false).at(0).calls.at(0);
  EXPECT_EQ(figures.calls(), 2);
  EXPECT_EQ(figures.failures(), 2);
  EXPECT_EQ(figures.percentile(0), 500);
  EXPECT_EQ(figures.mean(), 500);
}

TEST(Summary, KeepsTheBusiestOfManyThreadsAndLosesNoCall) {
  constexpr int32_t kThreads = 10'000, kBusy = 7;
  Summary summary;
  for (int32_t tid = 1; tid <= kThreads; ++tid) {
    count_call(summary, tid, 1);
    if (tid == kBusy) count_call(summary, tid, 1);
    summary.retire(tid);
  }
  const std::vector<ThreadCalls> threads = summary.threads(false);
  EXPECT_LE(threads.size(), 2 * Summary::kExitedThreadsKept);
  EXPECT_EQ(std::ranges::count(threads, kBusy, &ThreadCalls::tid), 1);
  const ThreadCalls whole = summary.threads(true).at(0);
  EXPECT_EQ(whole.call_count(), kThreads + 1);
  EXPECT_EQ(whole.thread_count, kThreads);
}

TEST(Summary, KeepsThreadsWithOneIdApart) {
  Summary summary;
  count_call(summary, 1, 1);
  summary.retire(1);
  count_call(summary, 1, 1);
  EXPECT_EQ(summary.threads(false).size(), 2);
}

}  // namespace
}  // namespace sonde::trace
