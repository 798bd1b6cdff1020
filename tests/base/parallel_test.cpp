#include "sonde/base/parallel.h"

#include <atomic>
#include <future>
#include <numeric>
#include <random>

#include "sonde/base/append.h"
#include "sonde/base/hash_index.h"
#include "sonde/base/pipeline.h"
#include "sonde/base/thread.h"
#include "test_support.h"

namespace sonde {
namespace {

class Workers : public ::testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { ::setenv("SONDE_THREADS", std::to_string(GetParam()).c_str(), 1); }
  void TearDown() override { ::unsetenv("SONDE_THREADS"); }
};

TEST_P(Workers, SortAsOneThreadDoes) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 9'000, 30'001}) {
    std::vector<uint32_t> values(size);
    std::generate(values.begin(), values.end(), std::ref(random));
    std::vector<uint32_t> expected = values;
    std::sort(expected.begin(), expected.end());
    parallel_sort(values);
    EXPECT_EQ(values, expected);
  }
}

TEST_P(Workers, VisitEachIndexOnceInRuns) {
  std::vector<int> visits(10'001);
  parallel_runs(visits.size(), [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) ++visits[index];
  });
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

TEST_P(Workers, CommitInOrderAndMeetTheirJobsInOrder) {
  const PipelineSize size;
  std::vector<int> slots(size.slots), last_of_worker(size.workers, -1), committed;
  std::atomic<int> out_of_order = 0;
  int next = 0;
  const auto fill = [&](unsigned slot) {
    slots[slot] = next;
    return next++ < 2000;
  };
  const auto work = [&](unsigned slot, unsigned worker) {
    if (slots[slot] <= last_of_worker.at(worker)) ++out_of_order;
    last_of_worker[worker] = slots[slot];
    if (slots[slot] % 7 == 0) std::this_thread::yield();
    slots[slot] *= 3;
  };
  const auto commit = [&](unsigned slot) {
    committed.push_back(slots[slot] / 3);
    return true;
  };
  run_pipeline(size, {fill, work, commit});
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(committed, expected);
  EXPECT_EQ(out_of_order, 0);
}

TEST_P(Workers, StopAtOnceThoughThereIsNoEnd) {
  const PipelineSize size;
  unsigned fills = 0, commits = 0;
  run_pipeline(size, {[&](unsigned) { return ++fills > 0; }, [](unsigned, unsigned) {},
                      [&](unsigned) { return ++commits < 50; }});
  EXPECT_EQ(commits, 50U);
  EXPECT_LE(fills, 50 + size.slots);
}

INSTANTIATE_TEST_SUITE_P(Counts, Workers, ::testing::Values(1, 2, 3, 16));

// As when a pipe is silent: what has come must be printed meanwhile.
TEST(Pipeline, CommitsWhileAFillWaits) {
  std::promise<void> first_committed;
  int fills = 0;
  std::future_status waited{};
  const auto fill = [&](unsigned) {
    if (++fills == 2) waited = first_committed.get_future().wait_for(std::chrono::seconds(30));
    return fills == 1;
  };
  const auto commit = [&](unsigned) {
    first_committed.set_value();
    return true;
  };
  run_pipeline(PipelineSize(2), {fill, [](unsigned, unsigned) {}, commit});
  EXPECT_EQ(waited, std::future_status::ready);
}

TEST(HashIndex, KeepsEveryIdAsItGrows) {
  HashIndex index;
  for (uint32_t id = 0; id < 5000; ++id) ASSERT_EQ(index.find_or_add(extend_hash(0, id), id), id);
  for (uint32_t id = 0; id < 5000; ++id) ASSERT_EQ(index.find_or_add(extend_hash(0, id), 9999), id);
  EXPECT_EQ(index.find(extend_hash(0, 5000)), HashIndex::kAbsent);
  index.clear();
  EXPECT_EQ(index.find(extend_hash(0, 1)), HashIndex::kAbsent);
}

TEST(HashCache, NeverTakesAnEmptySlotOrANeighbourForAHit) {
  HashCache<int> cache(2);
  int made = 0;
  const auto make = [&] { return ++made; };
  EXPECT_EQ(cache.get(0, make), 1);
  EXPECT_EQ(cache.get(0, make), 1);
  EXPECT_EQ(cache.get(UINT64_MAX, make), 2);
  EXPECT_EQ(cache.get(1, make), 3);
  EXPECT_EQ(cache.get(0, make), 4);
}

TEST(Append, PadsNumbersAndEscapesText) {
  std::string text;
  append_number(text, 42, {.width = 4});
  append_number(text, 255, {.width = 3, .fill = '0', .base = 16});
  append_number(text, UINT64_MAX, {.width = 2});
  append_printable(text, " a\x1b");
  EXPECT_EQ(text, "  420ff18446744073709551615 a\\x1b");
}

}  // namespace
}  // namespace sonde
