#include "sonde/sched/timehist.h"

#include "made_up_schedule.h"

namespace sonde::sched {
namespace {

using Lines = std::vector<std::string>;
using Made = MadeUpSchedule;

Lines shown(const TimehistOptions& options, const ViewOptions& view = {}) {
  Made made;
  made.change(10, 0, 1, Made::kInIo, 0);
  made.migrate(19, 1, 1, 0);
  made.wake(20, 0, 1, 0, Made::kInInterrupt);
  made.change(21, 0, 0, Made::kRunnable, 1);
  made.wake(22, 0, 2, 1);
  made.change(25, 0, 1, Made::kRunnable, 2, {{"next_prio", 130}});
  made.change(27, 0, 2, Made::kAsleep, 1, {{"prev_prio", 100}});
  made.change(35, 0, 1, Made::kAsleep, 0);
  Lines lines = made.show<Timehist>(options, view);
  if (!options.only_summary && !view.json) lines.erase(lines.begin(), lines.begin() + 2);
  return lines;
}

TEST(Timehist, EachTurnHasItsWaitDelayAndLength) {
  EXPECT_EQ(shown({.wakeups = true, .migrations = true, .state = true}),
            (Lines{"0.010000 [0000] one[1] 0.000 0.000 0.000 D", "0.019000 [0000] <idle> migrated: one[1] cpu 1 => 0",
                   "0.020000 [0000] <interrupt> awakened: one[1]", "0.021000 [0000] <idle> 0.000 0.000 11.000 I",
                   "0.022000 [0000] one[1] awakened: two[2]", "0.025000 [0000] one[1] 11.000 1.000 4.000 R",
                   "0.027000 [0000] two[2] 0.000 3.000 2.000 S", "0.035000 [0000] one[1] 2.000 2.000 8.000 S"}));
}

TEST(Timehist, FiltersChangeNoFigure) {
  const Lines second{"0.027000 [0000] s two[2] 130->100 0.000 3.000 2.000 next: one[1]"};
  EXPECT_EQ(shown({.tids = {2}, .next = true, .priority = true, .cpu_visual = true}), second);
  EXPECT_EQ(shown({.pids = {2}, .next = true, .priority = true, .cpu_visual = true}), second);
  EXPECT_EQ(shown({.priorities = {130}, .next = true, .priority = true, .cpu_visual = true}), second);
  EXPECT_EQ(shown({}, {.cpus = {1}}), Lines());
  EXPECT_EQ(shown({.only_idle = true}), Lines{"0.021000 [0000] <idle> 0.000 0.000 11.000"});
}

TEST(Timehist, ARangeCutsTheTurnsAtItsEnds) {
  EXPECT_EQ(shown({}, {.time = {24 * kNanosPerMilli, 26 * kNanosPerMilli}}),
            (Lines{"0.025000 [0000] one[1] 11.000 1.000 1.000", "0.026000 [0000] two[2] 0.000 3.000 1.000"}));
}

TEST(Timehist, TheSummaryAddsUpRunsOrWaits) {
  const Lines runs = shown({.only_summary = true});
  EXPECT_EQ(Lines(runs.begin() + 3, runs.end()),
            (Lines{"one[1] -1 3 12.000 4.000 6.000 8.000 33.33 1", "two[2] -1 1 2.000 2.000 2.000 2.000 0.00 0",
                   "Idle stats:", "CPU 0 idle for 11.000 msec ( 44.00%)", "Total number of unique tasks: 2",
                   "Total number of context switches: 5", "Total run time (msec): 14.000",
                   "Total scheduling time (msec): 25.000 (x 2)"}));
  EXPECT_EQ(shown({.only_summary = true, .state = true}).at(3), "one[1] -1 3 12.000 0.000 11.000 2.000 3.000");
  EXPECT_EQ(shown({.only_summary = true, .only_idle = true}).at(3), "one[1] -1 1 11.000 11.000 11.000 11.000 0.00 1");
}

TEST(Timehist, TheShortestOfTooManyRowsShareOne) {
  Made made;
  made.change(1, 0, 0, Made::kRunnable, 1);
  made.change(2, 0, 1, Made::kAsleep, 2);
  made.change(5, 0, 2, Made::kAsleep, 3);
  made.change(14, 0, 3, Made::kAsleep, 0);
  made.add_brief_threads(20, 2);
  const Lines lines = made.show<Timehist>(TimehistOptions{.only_summary = true, .most_rows = 4});
  EXPECT_EQ(
      Lines(lines.begin() + 3, lines.begin() + 7),
      (Lines{"two[2] -1 1 3.000 3.000 3.000 3.000 0.00 0", "two[3] -1 1 9.000 9.000 9.000 9.000 0.00 0",
             "other[1001] -1 1 2.000 2.000 2.000 2.000 0.00 0", "(others) -1 2 3.000 1.000 1.500 2.000 33.33 0"}));
  EXPECT_EQ(std::ranges::count(lines, "Total number of unique tasks: 5"), 1);
}

TEST(Timehist, IdleTimeGoesToAThreadThatExitedLongBefore) {
  Made made;
  made.change(1, 0, 1, Made::kDead, 0);
  made.add_brief_threads(10, 2 * script::Schedule::kExitedThreadsKept);
  made.change(10001, 0, 0, Made::kRunnable, 2);
  const std::string row = made.show<Timehist>(TimehistOptions{.only_summary = true, .only_idle = true}).at(3);
  EXPECT_TRUE(row.starts_with("one[1] -1 1 10000.000 ")) << row;
}

TEST(Timehist, JsonLeavesOutWhatIsNotKnown) {
  EXPECT_TRUE(shown({}, {.json = true})
                  .at(0)
                  .starts_with(R"({"events":[{"type":"run","time_ns":10000000,"cpu":0,"comm":"one","tid":1,"pid":1,)"
                               R"("state":"D",)"));
}

}  // namespace
}  // namespace sonde::sched
