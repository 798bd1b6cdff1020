#include "sonde/timeline/model.h"

#include "sonde/timeline/import.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using Owner = Track::Owner;
using Kind = Track::Kind;

Timeline timeline_of(std::string_view text) {
  Trace trace;
  testing::must(import_trace(text, "test", trace));
  TimelineBuilder builder(trace);
  trace.for_each([&](const Event& event) { builder.add(event); });
  return builder.finish();
}

// "name START-END" for each slice, with a bar between lanes.
std::string slices(Timeline& timeline, Owner owner, int64_t id, Kind kind, std::string_view name = "") {
  std::string text;
  for (const Lane& lane : timeline.track(owner, id, kind, name).lanes) {
    if (!text.empty()) text += "| ";
    for (const Slice& slice : lane)
      text += fmt::format("{} {}-{} ", timeline.names.strings()[slice.name], slice.start, slice.end);
  }
  return text;
}

TEST(Timeline, FollowsThreadsThroughTheirStates) {
  Timeline timeline = timeline_of(R"(
    <idle>-0 [000] 10: sched_switch: swapper/0:0 [120] R ==> k/0:1:5 [120]
    k/0:1-5 [000] 20: sched_switch: k/0:1:5 [120] D ==> b:6 [120]
    b-6 [000] 30: sched_waking: comm=k/0:1 pid=5 prio=120 target_cpu=000
    <idle>-0 [001] 32: sched_wakeup: k/0:1:5 [120] CPU:000
    b-6 [000] 40: sched_switch: prev_comm=b prev_pid=6 prev_prio=120 prev_state=R+ ==> next_comm=k/0:1 next_pid=5 next_prio=120
    k/0:1-5 [000] 50: sched_switch: prev_comm=k/0:1 prev_pid=5 prev_prio=120 prev_state=64 next_comm=b next_pid=6 next_prio=120
    b-6 [000] 60: other: x=1)");
  EXPECT_EQ(slices(timeline, Owner::kCpu, 0, Kind::kCpu), "k/0:1 10-20 b 20-40 k/0:1 40-50 b 50-60 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 5, Kind::kState),
            "Running 10-20 Uninterruptible sleep 20-30 Runnable 30-40 Running 40-50 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 6, Kind::kState),
            "Running 20-40 Runnable (preempted) 40-50 Running 50-60 ");
  ASSERT_EQ(timeline.wakeups.size(), 1U);
  EXPECT_EQ(std::tie(timeline.wakeups[0].waker, timeline.wakeups[0].time, timeline.wakeups[0].run_time),
            std::tuple(6, 30U, 40U));
}

TEST(Timeline, DoesNotDrawAcrossLostEvents) {
  Timeline timeline = timeline_of(R"(
    a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]
    b-2 [000] 15: other: x=1
    CPU:0 [LOST 9 EVENTS]
    b-2 [000] 90: other: x=1
    b-2 [000] 95: sched_switch: b:2 [120] S ==> swapper:0 [120])");
  EXPECT_EQ(slices(timeline, Owner::kCpu, 0, Kind::kCpu), "a 10-10 b 10-15 b 90-95 ");
  ASSERT_EQ(timeline.gaps.size(), 1U);
  EXPECT_EQ(std::tie(timeline.gaps[0].start, timeline.gaps[0].end, timeline.gaps[0].lost), std::tuple(15U, 90U, 9U));
}

TEST(Timeline, PairsSpans) {
  Timeline timeline = timeline_of(R"(
    a-1 [000] 1: 0: B|1|outer|part
    a-1 [000] 2: ext4_sync_file_enter: dev 8,0 ino 1 parent 2 datasync 0
    a-1 [000] 3: block_rq_issue: 8,0 WS 4096 () 16 + 8 [a]
    a-1 [000] 4: block_rq_issue: 8,0 FF 0 () 0 + 0 none,0,0 [a]
    a-1 [000] 5: block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]
    a-1 [000] 6: block_rq_complete: 8,0 WS () 16 + 8 [0]
    a-1 [000] 7: ext4_sync_file_exit: dev 8,0 ino 1 ret 0
    a-1 [000] 8: tracing_mark_write: S|1|load|7
    a-1 [000] 9: print: tracing_mark_write: E
    w-3 [000] 10: workqueue_execute_start: work struct 00000000abc: function flush
    w-3 [000] 11: tracing_mark_write: F|1|load|7
    w-3 [000] 12: workqueue_execute_end: work struct 00000000abc
    w-3 [000] 13: cpu_idle: state=4294967295 cpu_id=1)");
  EXPECT_EQ(slices(timeline, Owner::kThread, 1, Kind::kSpans), "outer|part 1-9 | fsync 2-7 ");
  EXPECT_EQ(slices(timeline, Owner::kDisk, 8 << 20, Kind::kSpans), "disk write 3-6 | disk flush 4-5 ");
  EXPECT_EQ(slices(timeline, Owner::kProcess, 1, Kind::kSpans, "load"), "load 8-11 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 3, Kind::kSpans), "flush 10-12 ");
  EXPECT_EQ(timeline.track(Owner::kCpu, 1, Kind::kCounter, "idle state").points.at(0).second, -1);
}

TEST(Timeline, LaysOutCallsThatHaveNoTimes) {
  Timeline timeline = timeline_of(R"(
 0)               |  f() {
 0)   0.500 us    |    g();
 ------------------------------------------
 0)  a-1  =>  b-2
 ------------------------------------------
 0)   1.000 us    |  h();
 0)  b-2  =>  a-1
 0) + 12.000 us   |  })");
  EXPECT_EQ(slices(timeline, Owner::kThread, 1, Kind::kCalls), "f 0-12000 | g 0-500 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 2, Kind::kCalls), "h 0-1000 ");
}

TEST(Timeline, PlacesACallOfWhichThereIsOnlyTheExit) {
  Timeline timeline = timeline_of("0.000009000 |   1)   a|b-1  |   2.000 us    |  } /* slow */\n");
  EXPECT_EQ(slices(timeline, Owner::kThread, 1, Kind::kCalls), "slow 7000-9000 ");
}

}  // namespace
}  // namespace sonde::timeline
