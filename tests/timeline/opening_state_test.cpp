#include "sonde/timeline/opening_state.h"

#include "sonde/timeline/fields.h"
#include "sonde/timeline/import.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using Told = std::vector<std::string>;

// "TIME/CPU PREV>NEXT" for a switch, and the text for any other event.
Told told_of(std::string_view text, std::vector<replay::TimeRange> windows = {}) {
  Trace trace;
  testing::must(import_trace(text, "test", trace));
  trace.windows = std::move(windows);
  Told told;
  const auto tell = [&](const Event& event) {
    const std::optional<Switch> change = read_switch(event);
    const std::string what = change ? fmt::format("{}>{}", change->prev_tid, change->next_tid) : "";
    told.push_back(fmt::format("{}/{} {}", event.time, event.cpu, change ? what : event.payload));
  };
  for_each_with_state(trace, tell, tell);
  return told;
}

TEST(OpeningState, AThreadRanFromTheStartUntilItsCpusFirstSwitch) {
  EXPECT_EQ(told_of(R"(
    a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]
    c-3 [001] 20: sched_switch: c:3 [120] S ==> i:0 [120]
    d-4 [002] 30: x: n=1
    i-0 [003] 40: sched_switch: i:0 [120] R ==> a:1 [120])"),
            (Told{"10/0 1>2", "20/1 3>0", "30/2 n=1", "40/3 0>1", "10/1 0>3", "10/2 0>4"}));
}

TEST(OpeningState, NothingIsMadeUpWhereSwitchesAreMissing) {
  const std::string first = "a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]\n";
  const std::string last = "c-3 [001] 30: sched_switch: c:3 [120] S ==> i:0 [120]\n";
  EXPECT_EQ(told_of(first + "d-4 [000] 20: sched_switch: d:4 [120] S ==> b:2 [120]\n" + last).size(), 3U);
  EXPECT_EQ(told_of(first + "d-4 [001] 20: x: n=1\n" + last).size(), 3U);
  EXPECT_EQ(told_of(first + "CPU:1 [LOST 9 EVENTS]\n" + last).size(), 3U);
  EXPECT_EQ(told_of(first + "a-1 [001] 30: sched_switch: a:1 [120] S ==> i:0 [120]\n").size(), 2U);
}

TEST(OpeningState, EachWindowOpensAndCloses) {
  EXPECT_EQ(
      told_of(R"(
    a-1 [000] 10: tracing_mark_write: B|1|work
    a-1 [000] 30: cpu_frequency: state=800 cpu_id=0
    a-1 [000] 31: tracing_mark_write: E
    a-1 [000] 40: sched_switch: a:1 [120] S ==> b:2 [120]
    b-2 [000] 90: x: n=1)",
              {{0, 20}, {50, 60}}),
      (Told{"10/0 0>1", "10/0 B|1|work", "20/0 E", "20/0 1>0", "50/0 0>2", "50/0 state=800 cpu_id=0", "60/0 2>0"}));
}

}  // namespace
}  // namespace sonde::timeline
