#include "sonde/timeline/model.h"

#include "sonde/timeline/import.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using Owner = Track::Owner;
using Kind = Track::Kind;

Timeline timeline_of(std::string_view text, std::vector<replay::TimeRange> windows = {}) {
  Trace trace;
  testing::must(import_trace(text, "test", trace));
  trace.windows = std::move(windows);
  TimelineBuilder builder(trace);
  const auto add = [&](const Event& event) { builder.add(event); };
  trace.for_each(add, add);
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

TEST(Timeline, TellsWakersFromThoseThatWereInterrupted) {
  std::string text = "a-1 [000] 1: sched_switch: a:1 [120] S ==> b:2 [120]\n";
  int time = 1;
  for (const char* wakeup : {"b-2 [000] d..2. {}: sched_waking", "b-2 [000] d.h2. {}: sched_waking",
                             "b-2 [000] d.s2. {}: sched_waking", "b-2 [000] dNh2. {}: sched_wakeup"}) {
    text += fmt::format(fmt::runtime(wakeup), time + 1) + ": comm=a pid=1 prio=120 target_cpu=001\n";
    text += fmt::format("<idle>-0 [001] {}: sched_switch: i:0 [120] R ==> a:1 [120]\n", time + 2);
    text += fmt::format("a-1 [001] {}: sched_switch: a:1 [120] S ==> i:0 [120]\n", time + 3);
    time += 3;
  }
  std::vector<Wakeup::Cause> causes;
  for (const Wakeup& wakeup : timeline_of(text).wakeups) causes.push_back(wakeup.cause);
  using enum Wakeup::Cause;
  EXPECT_EQ(causes, (std::vector{kThread, kInterrupt, kSoftInterrupt, kInterruptOrOtherCpu}));
}

constexpr std::string_view kLateCpus = R"(
    a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]
    b-2 [000] 20: cpu_frequency: state=800 cpu_id=1
    b-2 [000] 25: tracing_mark_write: B|2|work
    b-2 [000] 26: sched_waking: comm=c pid=3 prio=120 target_cpu=001
    d-4 [002] 50: other: x=1
    c-3 [001] 80: sched_switch: c:3 [120] S ==> i:0 [120]
    b-2 [000] 90: tracing_mark_write: E)";

TEST(Timeline, AThreadThatRanFromTheStartIsDrawnFromThere) {
  Timeline timeline = timeline_of(kLateCpus);
  EXPECT_EQ(slices(timeline, Owner::kCpu, 1, Kind::kCpu), "c 10-80 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 3, Kind::kState), "Running 10-80 Sleeping 80-90 ");
  EXPECT_EQ(slices(timeline, Owner::kCpu, 2, Kind::kCpu), "d 10-90 ");
  EXPECT_TRUE(timeline.unknown.empty());
}

TEST(Timeline, WhereTheStartWasOverwrittenThatTimeIsUnknown) {
  Timeline timeline = timeline_of(fmt::format("# entries-in-buffer/entries-written: 6/9{}", kLateCpus));
  EXPECT_EQ(slices(timeline, Owner::kCpu, 1, Kind::kCpu), "c 80-80 ");
  std::map<uint32_t, uint64_t> unknown;
  for (const Gap& gap : timeline.unknown) unknown[gap.cpu] += gap.end - gap.start;
  EXPECT_EQ(unknown, (std::map<uint32_t, uint64_t>{{1, 70}, {2, 80}}));
}

TEST(Timeline, CroppingKeepsWhatWasSoAtTheStartOfEachWindow) {
  Timeline timeline = timeline_of(kLateCpus, {{30, 40}, {70, 200}});
  EXPECT_EQ(std::tie(timeline.extent.first, timeline.extent.last), std::tuple(30U, 90U));
  EXPECT_EQ(slices(timeline, Owner::kCpu, 1, Kind::kCpu), "c 30-40 c 70-80 ");
  EXPECT_EQ(slices(timeline, Owner::kThread, 2, Kind::kSpans), "work 30-40 work 70-90 ");
  EXPECT_EQ(timeline.track(Owner::kCpu, 1, Kind::kCounter, "frequency (kHz)").points.at(0), std::pair(30UL, 800.0));
  EXPECT_EQ(timeline.unknown.size(), 3);
}

TEST(Timeline, CallsHaveTheirPrintedDurationsWhateverTheirTimesSay) {
  Timeline timeline = timeline_of(R"(
 0.000010 |   0)  a-1  |               |  f() {
 0.000011 |   0)  a-1  |               |    g() {
 0.000012 |   0)  a-1  |   0.900 us    |      h();
 0.000013 |   0)  a-1  |   1.500 us    |    }
 0.000013 |   0)  a-1  |   0.800 us    |    h();
 0.000020 |   0)  a-1  |   3.100 us    |  }
 0.000020 |   0)  a-1  |   2.000 us    |  f();)");
  EXPECT_EQ(slices(timeline, Owner::kThread, 1, Kind::kCalls),
            "f 10000-13100 f 20000-22000 | g 10800-12300 h 12300-13100 | h 11400-12300 ");
}

TEST(Timeline, AnInterruptThatIsLongerThanItsCallerFollowsIt) {
  Timeline timeline = timeline_of(R"(
 0.000100 |   0)  a-1  |               |  f() {
 0.000101 |   0)  a-1  |   3.000 us    |    before();
 0.000105 |   0)  a-1  |               |    g() {
 0.000106 |   0)  a-1  |   1.000 us    |      h();
 0.000120 |   0)  a-1  |   9.000 us    |      enter();
 0.000130 |   0)  a-1  |               |      irq() {
 0.000131 |   0)  a-1  | + 40.000 us   |        handle();
 0.000180 |   0)  a-1  | + 50.000 us   |      }
 0.000181 |   0)  a-1  |   4.000 us    |    }
 0.000182 |   0)  a-1  |   1.000 us    |    after();
 0.000184 |   0)  a-1  | + 84.000 us   |  })");
  EXPECT_EQ(slices(timeline, Owner::kThread, 1, Kind::kCalls),
            "f 100000-184000 | before 101000-104000 g 105000-109000 enter 120000-129000 irq 130000-180000 "
            "after 182000-183000 | h 106000-107000 handle 131000-171000 ");

  Timeline untimed = timeline_of(R"(
 0)  a-1  |               |  g() {
 0)  a-1  |   9.000 us    |    irq();
 0)  a-1  |   4.000 us    |  })");
  EXPECT_EQ(slices(untimed, Owner::kThread, 1, Kind::kCalls), "g 0-4000 irq 4001-13001 ");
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
