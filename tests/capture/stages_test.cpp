#include <future>

#include "records.h"
#include "sonde/capture/off_cpu.h"
#include "sonde/capture/queue.h"
#include "sonde/capture/synthesis.h"
#include "sonde/capture/task_ledger.h"
#include "test_support.h"

namespace sonde::capture {
namespace {

using testing::must;

perfdata::Event stack_event() {
  perfdata::Event event;
  event.attr.sample_type = kTestSampleType | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.attr.sample_regs_user = 1;
  return event;
}

std::string stack_sample(uint64_t time, uint64_t window, uint64_t filled) {
  const uint64_t head[] = {PERF_SAMPLE_REGS_ABI_64, 77, window};
  return make_sample({1, 1, time}, std::string(bytes_of(head)).append(window, 's').append(bytes_of(filled)));
}

TEST(Queue, KeepsOrderAndCutsStacksToWhatIsFilled) {
  KeepingSink sink;
  RecordQueue queue(sink, {stack_event()});
  for (uint64_t time = 0; time < 3000; ++time) {
    must(queue.write(stack_sample(time, 4096, time)));
    if (time % 1000 == 0) must(queue.end_round());
  }
  must(queue.finish());
  ASSERT_EQ(sink.records.size(), 3000);
  EXPECT_EQ(sink.rounds, 3);
  EXPECT_TRUE(sink.finished);
  const perfdata::SampleLayout layout(stack_event().attr);
  for (uint64_t time = 0; time < 3000; ++time) {
    perfdata::Sample sample;
    ASSERT_TRUE(layout.decode({sink.records[time].data()}, sample));
    ASSERT_EQ(sample.time, time);
    ASSERT_EQ(sample.stack, std::string(time, 's'));
    ASSERT_LT(sink.records[time].size(), time + 100);
  }
}

TEST(Queue, AStalledSinkDoesNotHoldUpTheWriter) {
  struct Stalled : KeepingSink {
    Status end_round() override { return release.wait(), Status(); }
    std::shared_future<void> release;
  } sink;
  std::promise<void> release;
  sink.release = release.get_future();
  RecordQueue queue(sink, {stack_event()});
  for (int round = 0; round < 100; ++round) {
    must(queue.write(stack_sample(1, 4096, 4096)));
    must(queue.end_round());
  }
  release.set_value();
  must(queue.finish());
  EXPECT_EQ(sink.records.size(), 100);
  EXPECT_FALSE(queue.overflowed());
}

TEST(Queue, ReturnsTheSinksFailure) {
  struct Failing : KeepingSink {
    Status write(std::string_view) override { return fail("disk full"); }
  } sink;
  RecordQueue queue(sink, {stack_event()});
  must(queue.write(stack_sample(1, 8, 8)));
  EXPECT_EQ(testing::failure(queue.finish()), "disk full\n");
}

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
    const int32_t raw[] = {4, tid};  // where the period would be
    must(stage_.write(make_sample({9, 9, time, 0, kWakeup}, "", load<uint64_t>(raw))));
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
      const Origin origin = layout_.origin(bytes);
      if (record.type() != PERF_RECORD_SAMPLE || origin.id == kClock) continue;
      intervals.push_back(fmt::format("{} {} {}-{}", origin.tid,
                                      record.misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "waits" : "sleeps",
                                      origin.time - load<uint64_t>(&bytes[layout_.period_offset()]), origin.time));
    }
    return intervals;
  }

  RecordLayout layout_{kTestSampleType};
  KeepingSink sink_;
  OffCpuStage stage_{sink_, {layout_, {kSwitch}, {kWakeup}}};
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

TEST_F(OffCpu, TellsALongSleepInParts) {
  leave(5, 1);
  must(stage_.write(make_sample({6, 6, 1'500'000'000, 0, kClock})));
  must(stage_.end_round());
  EXPECT_EQ(finish(2'000'000'000), (Intervals{"5 sleeps 1-1500000000", "5 sleeps 1500000000-2000000000"}));
}

std::vector<std::string> describe(std::string_view records) {
  std::vector<std::string> lines;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_COMM) {
      const auto comm = perfdata::decode_comm(record);
      lines.push_back(fmt::format("{}/{} {}", comm->pid, comm->tid, comm->name));
    } else if (record.type() == PERF_RECORD_MMAP2) {
      const auto map = perfdata::decode_map(record);
      lines.push_back(
          fmt::format("{} {:x}+{:x}@{:x} {}", map->pid, map->start, map->length, map->file_offset, map->path));
    } else {
      lines.emplace_back(perfdata::record_type_name(record.type()));
    }
  });
  return lines;
}

using Lines = std::vector<std::string>;

TEST(Synthesis, ReadsMaps) {
  const Synthesizer synthesizer(RecordLayout(kTestSampleType), 1);
  constexpr std::string_view kMaps =
      "00400000-00401000 r--p 00000000 fe:00 12     /bin/a b\n"
      "00401000-00403000 r-xp 00001000 fe:00 12     /bin/a b (deleted)\n"
      "7f0000000000-7f0000001000 rwxp 00000000 00:00 0 \n"
      "not a map\n";
  EXPECT_EQ(describe(synthesizer.maps(7, kMaps, false)),
            (Lines{"7 401000+2000@1000 /bin/a b (deleted)", "7 7f0000000000+1000@0 //anon"}));
  EXPECT_EQ(describe(synthesizer.maps(7, kMaps, true)).size(), 3);
}

TEST(Ledger, FollowsForksAndExitsThatComeOutOfOrder) {
  const RecordLayout layout(kTestSampleType);
  const Synthesizer synthesizer(layout, 1);
  TaskLedger ledger(layout);
  ledger.observe(synthesizer.name({7, 7}, "parent") + synthesizer.maps(7, "1000-2000 r-xp 0 0:0 1 /old\n", false));
  ledger.observe(synthesizer.maps(7, "1000-3000 r-xp 0 0:0 1 /new\n", false));
  ledger.observe(make_task(PERF_RECORD_EXIT, 7, 7, 1, 30));
  ledger.end_round();
  ledger.observe(make_task(PERF_RECORD_FORK, 8, 8, 7, 20));
  EXPECT_EQ(describe(ledger.summary()), (Lines{"7/7 parent", "7 1000+2000@0 /new", "EXIT", "FORK"}));
  ledger.end_round();
  EXPECT_EQ(describe(ledger.summary()), (Lines{"8/8 parent", "8 1000+2000@0 /new"}));
}

}  // namespace
}  // namespace sonde::capture
