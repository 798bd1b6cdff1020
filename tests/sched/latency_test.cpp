#include "sonde/sched/latency.h"

#include "made_up_schedule.h"

namespace sonde::sched {
namespace {

using Lines = std::vector<std::string>;
using Made = MadeUpSchedule;

Lines worst_of(const Made& made, size_t count) {
  const Lines lines = made.show<Latency>(LatencyOptions{.worst = count});
  return {std::ranges::find(lines, "Worst delays:") + 1, lines.end()};
}

// Thread 1 waits 3 ms, 2 waits 7 ms, and 3 waits 1 ms on another CPU.
Made three_threads() {
  Made made;
  made.charge(9, 2, 4);
  made.wake(50, 0, 1, 2);
  made.change(53, 0, 2, Made::kRunnable, 1);
  made.wake(55, 0, 1, 0, Made::kInInterrupt);  // it runs already
  made.charge(60, 1, 7);
  made.change(60, 0, 1, Made::kAsleep, 2);
  made.wake(70, 1, 3, 2, Made::kInInterrupt);
  made.change(71, 1, 0, Made::kRunnable, 3);
  return made;
}

TEST(Latency, MergesThreadsOfOneNameAndSortsByTheMean) {
  const Lines lines = three_threads().show<Latency>(LatencyOptions{.worst = 0});
  EXPECT_EQ(
      Lines(lines.begin() + 1, lines.end()),
      (Lines{"two:(2) | 4.000 ms | 2 | avg: 4.000 ms | max: 7.000 ms | max start: 0.053000 s | max end: 0.060000 s",
             "one:1 | 7.000 ms | 1 | avg: 3.000 ms | max: 3.000 ms | max start: 0.050000 s | max end: 0.053000 s",
             "TOTAL: | 11.000 ms | 3 |"}));
}

TEST(Latency, SortsAndFilters) {
  const auto tasks = [](std::string_view keys, const ViewOptions& view) {
    std::string text;
    const LatencyOptions options{testing::must(parse_sort_keys(keys)), true, 0};
    for (const std::string& line : three_threads().show<Latency>(options, view)) text += line.substr(0, line.find('|'));
    return text;
  };
  EXPECT_EQ(tasks("max", {}), "Task two:2 one:1 two:3 TOTAL: ");
  EXPECT_EQ(tasks("switch, runtime", {}), "Task one:1 two:2 two:3 TOTAL: ");
  EXPECT_EQ(tasks("pid", {}), "Task two:3 two:2 one:1 TOTAL: ");
  EXPECT_EQ(tasks("max", {.cpus = {1}}), "Task two:3 TOTAL: ");
  EXPECT_EQ(tasks("max", {.time = {0, 55 * kNanosPerMilli}}), "Task one:1 TOTAL: ");
  EXPECT_FALSE(parse_sort_keys("avg,mean").ok());
  EXPECT_FALSE(parse_sort_keys(",").ok());
}

TEST(Latency, TheWorstDelaysHaveTheirCauses) {
  EXPECT_EQ(worst_of(three_threads(), 3),
            (Lines{"two:2 waited 7.000 ms for CPU 0, from 0.053000 s, after it was preempted", "7.000 ms one:1 ran",
                   "one:1 waited 3.000 ms for CPU 0, from 0.050000 s, after two:2 woke it", "3.000 ms two:2 ran",
                   "two:3 waited 1.000 ms for CPU 1, from 0.070000 s, after an interrupt woke it",
                   "1.000 ms the CPU was idle"}));
  EXPECT_EQ(worst_of(three_threads(), 1).size(), 2U);
}

TEST(Latency, TurnsThatWereNotRecordedAreGivenToNobody) {
  Made made;
  made.change(10, 0, 1, Made::kRunnable, 100);
  made.change(30, 0, 101, Made::kRunnable, 1,
              {{"common_first_ran", Made::nanos(2)}, {"common_prev_ran", Made::nanos(5)}});
  EXPECT_EQ(worst_of(made, 5), (Lines{"one:1 waited 20.000 ms for CPU 0, from 0.010000 s, after it was preempted",
                                      "5.000 ms other:101 ran", "2.000 ms other:100 ran",
                                      "13.000 ms other tasks ran, whose turns are not known"}));
}

TEST(Latency, ADelayFollowsItsThreadFromQueueToQueue) {
  Made made;
  made.change(10, 0, 1, Made::kRunnable, 2);
  made.migrate(16, 1, 0, 1);
  made.change(17, 1, 3, Made::kAsleep, 1);
  EXPECT_EQ(worst_of(made, 1), (Lines{"one:1 waited 7.000 ms for CPU 1, from 0.010000 s, after it was preempted",
                                      "6.000 ms two:2 ran", "1.000 ms two:3 ran"}));
}

TEST(Latency, DelaysThatCannotBeMeasuredAreCounted) {
  Made made;
  made.change(10, 0, 1, Made::kRunnable, 100);
  made.lose(20, 9);
  made.change(30, 0, 100, Made::kRunnable, 1);  // across the loss
  made.change(31, 0, 1, Made::kAsleep, 100);
  made.change(40, 0, 100, Made::kRunnable, 1);  // without a wake-up
  made.change(41, 0, 1, Made::kRunnable, 100);
  made.change(50, 0, 1, Made::kRunnable, 100);  // without an arrival
  const std::string json = made.show<Latency>(LatencyOptions(), {.json = true}).at(0);
  EXPECT_TRUE(json.starts_with(R"({"tasks":[],"worst":[],"unmeasured_delays":3,"delays_from_account":0,)"
                               R"("lost_samples":9,)"))
      << json;
}

Made::Values account(int64_t turns, int64_t delayed, int64_t unseen_turn = 0) {
  return {{"common_prev_turns", turns},
          {"common_delayed", Made::nanos(delayed)},
          {"common_unseen_turn", Made::nanos(unseen_turn)}};
}

// Thread 1 waits 2, 3 and 4 ms, but each time the kernel withholds something.
Made withheld_events() {
  Made made;
  made.change(10, 0, 1, Made::kAsleep, 100, account(7, 50));
  made.wake(20, 0, 1, 2, 0, 7);
  made.change(25, 0, 1, Made::kAsleep, 100, account(8, 52, 3));  // the arrival
  made.change(40, 0, 100, Made::kRunnable, 1);                   // the wake-up
  made.change(41, 0, 1, Made::kAsleep, 100, account(9, 55));
  made.change(60, 0, 1, Made::kAsleep, 100, account(10, 59, 5));  // both
  return made;
}

TEST(Latency, TheKernelsAccountStandsInForWithheldEvents) {
  EXPECT_EQ(worst_of(withheld_events(), 5),
            (Lines{"one:1 waited 4.000 ms for CPU 0, from 0.051000 s, after it was woken",
                   "4.000 ms other tasks ran, whose turns are not known",
                   "one:1 waited 3.000 ms for CPU 0, from 0.037000 s, after it was woken", "3.000 ms other:100 ran",
                   "one:1 waited 2.000 ms for CPU 0, from 0.020000 s, after two:2 woke it",
                   "2.000 ms other tasks ran, whose turns are not known"}));
  const auto json = [](bool only_recorded) {
    return withheld_events().show<Latency>(LatencyOptions(), {.json = true, .only_recorded = only_recorded}).at(0);
  };
  EXPECT_TRUE(testing::contains(json(false), R"("unmeasured_delays":0,"delays_from_account":3,)")) << json(false);
  EXPECT_TRUE(testing::contains(json(true), R"("unmeasured_delays":3,"delays_from_account":0,)")) << json(true);
}

TEST(Latency, AnAccountOfSeveralTurnsGivesNoDelay) {
  Made made;
  made.change(10, 0, 1, Made::kAsleep, 100, account(7, 50));
  made.change(40, 0, 100, Made::kRunnable, 1);
  made.change(41, 0, 1, Made::kAsleep, 100, account(9, 55));
  const std::string json = made.show<Latency>(LatencyOptions(), {.json = true}).at(0);
  EXPECT_TRUE(json.starts_with(R"({"tasks":[],"worst":[],"unmeasured_delays":1,"delays_from_account":0,)")) << json;
}

TEST(Latency, ADelayDoesNotSpanTurnsOnCpusThatWereNotRecorded) {
  Made made;
  made.wake(10, 0, 1, 2, 0, 7);
  made.wake(50, 0, 1, 2, 0, 9);
  made.change(52, 0, 100, Made::kRunnable, 1, {{"common_next_turns", 9}});
  made.change(53, 0, 1, Made::kRunnable, 100, account(10, 50));
  made.change(90, 0, 100, Made::kRunnable, 1, {{"common_next_turns", 12}});
  made.change(91, 0, 1, Made::kAsleep, 100, account(13, 60));
  const std::string json = made.show<Latency>(LatencyOptions{.worst = 0}, {.json = true}).at(0);
  EXPECT_TRUE(testing::contains(json, R"("count":1,"total_delay_ns":2000000,)")) << json;
  EXPECT_TRUE(testing::contains(json, R"("unmeasured_delays":3,)")) << json;
}

TEST(Latency, AFirstArrivalThatWasWithheldCounts) {
  Made made;
  made.charge(9, 1, 2);
  made.change(10, 0, 1, Made::kAsleep, 100, account(7, 50, 2));
  const std::string row = made.show<Latency>(LatencyOptions{.worst = 0}).at(1);
  EXPECT_TRUE(row.starts_with("one:1 | 2.000 ms | 1 | avg: 0.000 ms")) << row;
}

TEST(Latency, NamesStayText) {
  Made made;
  made.names = {{1, "a\x1b[2J\"b"}, {2, "c\nd"}};
  made.wake(1, 0, 1, 2);
  made.change(2, 0, 2, Made::kAsleep, 1);
  EXPECT_EQ(worst_of(made, 1),
            (Lines{R"(a\x1b[2J"b:1 waited 1.000 ms for CPU 0, from 0.001000 s, after c\nd:2 woke it)",
                   R"(1.000 ms c\nd:2 ran)"}));
}

constexpr int32_t kManyThreads = 3 * script::Schedule::kExitedThreadsKept;

// Notes how many of the brief threads the schedule still has at the last switch.
class Census : public View {
 public:
  Census(ViewOptions view, size_t* kept, Output& out) : View(std::move(view), out), kept_(kept) {}

 private:
  void on_run(const replay::Sample& /*end*/, const script::ScheduledThread& thread,
              const script::SwitchEvent& /*event*/) override {
    if (thread.tid != 1) return;
    for (int32_t index = 0; index < kManyThreads; ++index) *kept_ += find_thread(Made::kFirstBrief + index) != nullptr;
  }
  void print_end() override {}
  void write_json_end() override {}

  size_t* kept_;
};

size_t threads_kept(Made& made, int64_t time) {
  made.change(time, 0, 1, Made::kAsleep, 0);
  size_t kept = 0;
  made.show<Census>(&kept);
  return kept;
}

TEST(Schedule, ForgetsThreadsAfterTheirLastSwitch) {
  Made made;
  EXPECT_EQ(threads_kept(made, made.add_brief_threads(10, kManyThreads)), script::Schedule::kExitedThreadsKept);
}

TEST(Schedule, ForgetsThreadsWhoseLastSwitchIsNotRecorded) {
  Made made;
  for (int32_t index = 0; index < kManyThreads; ++index) {
    made.change(index + 1, 1, 0, Made::kRunnable, Made::kFirstBrief + index);
    made.task(index + 1, PERF_RECORD_EXIT, Made::kFirstBrief + index);
  }
  EXPECT_EQ(threads_kept(made, kManyThreads + 1), script::Schedule::kExitedThreadsKept);
}

TEST(Schedule, ForgetsIdsThatOnlyTaskRecordsHave) {
  Made made;
  made.change(1, 0, 2, Made::kDead, 0);
  for (int32_t index = 0; index < kManyThreads; ++index) {
    made.task(index + 1, PERF_RECORD_FORK, Made::kFirstBrief + index);
    made.task(index + 1, PERF_RECORD_EXIT, Made::kFirstBrief + index);
  }
  EXPECT_EQ(threads_kept(made, kManyThreads + 1), script::Schedule::kExitedThreadsKept);
}

TEST(Latency, ThreadsThatAreForgottenStayInTheirNamesRow) {
  Made made;
  made.add_brief_threads(10, kManyThreads);
  EXPECT_EQ(
      made.show<Latency>(LatencyOptions{.worst = 0}).at(1),
      "other:(3072) | 0.000 ms | 3072 | avg: 1.000 ms | max: 1.000 ms | max start: 0.010000 s | max end: 0.011000 s");
  const std::string json = made.show<Latency>(LatencyOptions{.worst = 0}, {.json = true}).at(0);
  EXPECT_TRUE(json.starts_with(R"({"tasks":[{"comm":"other","thread_count":3072,"tids":[3972,3973,)")) << json;
}

TEST(Latency, TheLeastDelayedOfTooManyRowsShareOne) {
  Made made = three_threads();
  made.add_brief_threads(100, 3);
  const Lines lines = made.show<Latency>(LatencyOptions{.by_thread = true, .worst = 0, .most_rows = 4});
  std::vector<std::string_view> tasks;
  tasks.reserve(lines.size());
  for (const std::string& line : lines) tasks.push_back(split(line, ' ').front());
  EXPECT_EQ(tasks, (std::vector<std::string_view>{"Task", "two:2", "one:1", "other:1001", "other:1002", "(others):(2)",
                                                  "TOTAL:"}));
  EXPECT_EQ(lines.back(), "TOTAL: | 11.000 ms | 6 |");
}

TEST(Latency, AThreadWithAnotherOnesIdIsCountedApart) {
  Made made;
  made.names[Made::kFirstBrief] = "first";
  made.add_brief_threads(10, 1);
  made.names[Made::kFirstBrief] = "second";
  made.task(20, PERF_RECORD_FORK, Made::kFirstBrief);
  made.add_brief_threads(30, 1);
  const Lines lines = made.show<Latency>(LatencyOptions{.worst = 0});
  EXPECT_TRUE(lines.at(1).starts_with("first:1000 | 0.000 ms | 1 |")) << lines.at(1);
  EXPECT_TRUE(lines.at(2).starts_with("second:1000 | 0.000 ms | 1 |")) << lines.at(2);
}

TEST(Latency, AThreadThatComesBackAfterItsExitIsStillOne) {
  Made made;
  made.change(1, 0, 1, Made::kDead, 0);
  made.wake(2, 0, 1, 2);
  made.change(3, 0, 0, Made::kRunnable, 1);
  const int64_t later = made.add_brief_threads(10, kManyThreads);
  made.change(later, 0, 1, Made::kRunnable, 0);
  made.change(later + 5, 0, 0, Made::kRunnable, 1);
  const std::string row = made.show<Latency>(LatencyOptions{.worst = 0}).at(1);
  EXPECT_TRUE(row.starts_with("one:1 | 0.000 ms | 2 | avg: 3.000 ms")) << row;
}

TEST(CpuHistory, ForgetsAllButTheLatestTurns) {
  constexpr uint64_t kTurns = 3 * CpuHistory::kTurnsKept;
  CpuHistory history;
  for (uint64_t time = 1; time <= kTurns; ++time) history.add(0, time, {.previous = {7}, .next = {7}});
  const std::vector<Rival> rivals = history.rivals_during({.start = 0, .end = kTurns, .queues = {{0, 0}}});
  ASSERT_EQ(rivals.size(), 1U);
  EXPECT_EQ(rivals[0].nanos, CpuHistory::kTurnsKept);
}

}  // namespace
}  // namespace sonde::sched
