#include "sonde/runtimes/tracker.h"

#include <gtest/gtest.h>

namespace sonde::runtimes {
namespace {

// Its runtime is Perl, which is known by the name of its file alone.
struct Tracking : ::testing::Test {
  static constexpr uint64_t kCode = 0x1000;

  void map(int32_t pid, uint64_t time, std::string_view path = "/nowhere/perl") {
    perfdata::append_map(records, layout, {.pid = pid, .tid = pid, .start = kCode, .length = 0x1000, .path = path},
                         {pid, pid, time});
  }
  void fork(int32_t parent, int32_t child, uint64_t time) {
    std::string body(bytes_of(perfdata::TaskRecord{child, parent, child, parent}));
    append_bytes(body, time);
    layout.append_record(records, PERF_RECORD_FORK, 0, body, {parent, parent, time});
  }
  void exec(int32_t pid, uint64_t time) {
    const size_t start = records.size();
    perfdata::append_comm(records, layout, {pid, pid, "next"}, {pid, pid, time});
    perfdata::set_misc(&records[start], PERF_RECORD_MISC_COMM_EXEC);
  }
  void end_round() {
    tracker.observe(std::exchange(records, ""));
    tracker.end_round();
  }

  const perf_event_attr attr{.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME, .sample_id_all = true};
  const perfdata::SampleLayout layout{attr};
  Tracker tracker{{{attr, "event", {1}}}, {}};
  std::string records;
};

TEST_F(Tracking, FollowsForksAndExecsInOrderOfTimeWhateverRingTheyCameIn) {
  fork(11, 12, 40);
  exec(11, 50);
  fork(10, 11, 30);
  map(10, 20);
  exec(10, 10);
  end_round();
  EXPECT_FALSE(tracker.program_at(10, 15));
  EXPECT_TRUE(tracker.program_at(10, 60));
  EXPECT_TRUE(tracker.program_at(11, 45));
  EXPECT_FALSE(tracker.program_at(11, 55));
  EXPECT_TRUE(tracker.program_at(12, 60));
}

TEST_F(Tracking, AnIdThatIsUsedAgainDoesNotKeepItsRuntime) {
  map(10, 10);
  map(9, 10, "/nowhere/sh");
  end_round();
  fork(9, 10, 20);
  end_round();
  EXPECT_TRUE(tracker.program_at(10, 15));
  EXPECT_FALSE(tracker.program_at(10, 25));
}

TEST_F(Tracking, WarnsOnceAndOnlyOfARuntimeThatIsOftenSampled) {
  map(10, 10);
  fork(10, 11, 20);
  end_round();
  Edits edits;
  const auto sample = [&](int32_t pid, uint64_t address) {
    StackNamer(*tracker.program_at(pid, 30)).name({{&address, 1}}, edits);
  };
  for (uint64_t count = 1; count < Advice::kEnoughSamples; ++count) sample(10, kCode);
  sample(10, 2 * kCode);
  EXPECT_TRUE(tracker.notices().empty());
  sample(11, kCode);
  ASSERT_EQ(tracker.notices().size(), 1U);
  EXPECT_TRUE(tracker.notices().front().message.starts_with("Perl "));
}

TEST(Edits, AreSortedWithInsertionsFirstAndRunsOfMarksJoined) {
  using Action = perfdata::StackEdit::Action;
  Edits edits;
  for (const size_t position : {0, 1, 2, 3, 5}) edits.mark_own(position);
  edits.insert(2, 7, 70);
  edits.insert(2, 8, 80);
  const auto finished = edits.finish();
  EXPECT_EQ(std::vector(finished.begin(), finished.end()),
            (std::vector<perfdata::StackEdit>{{0, Action::kMark, false, 0, 2},
                                              {2, Action::kInsert, false, 7, 70},
                                              {2, Action::kInsert, false, 8, 80},
                                              {2, Action::kMark, false, 0, 2},
                                              {5, Action::kMark, false, 0, 1}}));
}

}  // namespace
}  // namespace sonde::runtimes
