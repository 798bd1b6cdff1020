#include "sonde/record/off_cpu.h"

#include "records.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::must;

class OffCpu : public ::testing::Test {
 protected:
  static constexpr uint64_t kClock = 1, kSwitch = 2, kWakeup = 3;
  using Intervals = std::vector<std::string>;

  void leave(int32_t tid, uint64_t time, bool preempted = false) {
    must(stage_.write(make_sample({tid, tid, time, 0, kSwitch})));
    const uint16_t misc = PERF_RECORD_MISC_SWITCH_OUT | (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);
    must(stage_.write(make_record(PERF_RECORD_SWITCH, misc, "", {tid, tid, time})));
  }
  void wake(int32_t tid, uint64_t time) {
    perfdata::Sample sample = sample_from({9, 9, time, 0, kWakeup});
    sample.raw = bytes_of(tid);
    must(stage_.write(encoded(test_layout(PERF_SAMPLE_RAW), sample)));
  }
  void enter(int32_t tid, uint64_t time) {
    must(stage_.write(make_record(PERF_RECORD_SWITCH, 0, "", {tid, tid, time})));
  }
  Intervals finish(uint64_t time) {
    stage_.set_end_time(time);
    must(stage_.finish());
    Intervals intervals;
    for (const std::string& bytes : sink_.records) {
      const perfdata::Record record{bytes.data()};
      const Origin origin = layout_.origin(record);
      if (record.type() != PERF_RECORD_SAMPLE || origin.id == kClock) continue;
      perfdata::Sample sample;
      EXPECT_TRUE(layout_.decode(record, sample));
      intervals.push_back(fmt::format("{} {} {}-{}", origin.tid,
                                      record.misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "waits" : "sleeps",
                                      origin.time - sample.period, origin.time));
    }
    return intervals;
  }

  perfdata::SampleLayout layout_ = test_layout();
  KeepingSink sink_;
  OffCpuStage stage_{sink_, {layout_, {kSwitch}, {kWakeup}, test_layout(PERF_SAMPLE_RAW)}};
};

TEST_F(OffCpu, TellsSleepFromWaitingForACpu) {
  leave(5, 100);
  wake(5, 400);
  wake(5, 410);
  enter(5, 450);
  leave(5, 500, true);
  enter(5, 520);
  EXPECT_EQ(finish(600), (Intervals{"5 sleeps 100-400", "5 waits 400-450", "5 waits 500-520"}));
}

TEST_F(OffCpu, CountsAThreadStillBlockedButNotOneThatExitedNorTheIdleTask) {
  leave(5, 100);
  leave(0, 100);
  must(stage_.write(make_task(PERF_RECORD_EXIT, 6, 6, 1, 150)));
  leave(6, 160);
  EXPECT_EQ(finish(900), Intervals{"5 sleeps 100-900"});
}

TEST_F(OffCpu, DropsAnIntervalWhoseEndWasLost) {
  leave(5, 100);
  must(stage_.write(make_record(PERF_RECORD_LOST, 0, std::string(16, '\1'), {0, 0, 200})));
  must(stage_.write(make_sample({5, 5, 300, 0, kClock})));
  EXPECT_EQ(finish(900), Intervals{});
}

TEST_F(OffCpu, DoesNotJoinTwoAbsencesOverRecordsThatWereShed) {
  leave(5, 100);
  must(stage_.write(make_record(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, "", {5, 5, 800})));
  enter(5, 810);
  EXPECT_EQ(finish(900), Intervals{});
}

TEST_F(OffCpu, TellsALongSleepInParts) {
  leave(5, 1);
  must(stage_.write(make_sample({6, 6, 1'500'000'000, 0, kClock})));
  must(stage_.end_round());
  EXPECT_EQ(finish(2'000'000'000), (Intervals{"5 sleeps 1-1500000000", "5 sleeps 1500000000-2000000000"}));
}

TEST_F(OffCpu, ForgetsThreadsThatExitedLongAgo) {
  constexpr uint64_t kSecond = 1'000'000'000;
  for (int32_t tid = 1; tid <= 1000; ++tid) {
    must(stage_.write(make_task(PERF_RECORD_EXIT, tid, tid, 1, tid * kSecond)));
    leave(tid, tid * kSecond + 1);
    must(stage_.end_round());
  }
  EXPECT_LT(stage_.thread_count(), 100);
  EXPECT_EQ(finish(2000 * kSecond), Intervals{});
}

}  // namespace
}  // namespace sonde::record
