// The recorder on a fake kernel.
#include "sonde/record/recorder.h"

#include <future>
#include <set>

#include "fake_kernel.h"
#include "records.h"
#include "sonde/record/file_sink.h"
#include "sonde/replay/shortcomings.h"

namespace sonde::record {
namespace {

using testing::contains;
using testing::FakeKernel;
using testing::must;

class FakeRecording : public ::testing::Test {
 protected:
  FakeRecording() {
    options_.kernel = fake_.kernel();
    options_.sources = {.pmu_root = "/absent", .vendor_names = false};
    options_.target.target.tids = {::gettid()};
    options_.events.requests = {{"cpu-clock:u"}};
    options_.sampling.frequency = 1;
    options_.version = "test";
  }

  void emit_samples(int cpu, uint64_t count) {
    const FakeKernel::Event& event = *fake_.running(cpu, PERF_COUNT_SW_CPU_CLOCK);
    for (uint64_t index = 0; index < count; ++index) {
      ++now_;
      FakeKernel::emit(event, encoded(perfdata::SampleLayout(event.attr), sample_from({1, 1, now_})));
    }
  }

  FakeKernel fake_{2};
  RecorderOptions options_;
  Console console_{"test"};
  uint64_t now_ = 0;
};

TEST_F(FakeRecording, GivesTheSinkWhatWasThereAndThenEveryRing) {
  KeepingSink sink;
  const auto recorder = must(Recorder::open(options_, console_));
  EXPECT_EQ(recorder->metadata().version, "sonde test");
  EXPECT_EQ(fake_.running(0, PERF_COUNT_SW_CPU_CLOCK), nullptr);
  bool was_ready_for_command = false;
  must(recorder->start(sink, [&] {
    was_ready_for_command = fake_.running(1, PERF_COUNT_SW_CPU_CLOCK) != nullptr;
    return Status();
  }));
  EXPECT_TRUE(was_ready_for_command);
  emit_samples(0, 10);
  EXPECT_TRUE(must(recorder->step()));
  emit_samples(1, 5);
  must(recorder->finish());
  EXPECT_EQ(fake_.running(0, PERF_COUNT_SW_CPU_CLOCK), nullptr);
  EXPECT_TRUE(sink.finished);
  EXPECT_EQ(perfdata::decode_comm({sink.records.front().data()})->name, "record_test");
  EXPECT_GT(sink.count(PERF_RECORD_MMAP2), 0);
  EXPECT_EQ(sink.count(PERF_RECORD_SAMPLE), 15);
  EXPECT_TRUE(recorder->loss_notices().empty());
}

TEST(Rate, TheDefaultIsNearItsNominalRateButNeverOnItNorAboveTheLimit) {
  std::set<uint64_t> rates;
  for (uint64_t chance = 0; chance < 1000; ++chance) {
    rates.insert(off_beat_frequency(1000, 100'000, chance));
    ASSERT_LT(off_beat_frequency(1000, 1000, chance), 1000);
    ASSERT_EQ(off_beat_frequency(1, 1, chance), 1);
  }
  EXPECT_EQ(*rates.begin(), 960);
  EXPECT_EQ(*rates.upper_bound(985), 1015);
  EXPECT_EQ(*rates.rbegin(), 1040);
}

TEST_F(FakeRecording, ARateThatIsAskedForIsExact) {
  options_.sampling.frequency = 500;
  EXPECT_EQ(must(Recorder::open(options_, console_))->metadata().events.at(0).attr.sample_freq, 500);
}

TEST_F(FakeRecording, FallsBackToTheClockAndToUserSpace) {
  options_.events.requests.clear();
  fake_.refusal = [](const perf_event_attr& attr) {
    if (attr.type == PERF_TYPE_HARDWARE) return ENOENT;
    return attr.exclude_kernel ? 0 : EACCES;
  };
  EXPECT_EQ(must(Recorder::open(options_, console_))->metadata().events.at(0).name, "cpu-clock:u");
}

TEST_F(FakeRecording, TheSinkIsToldOfCallChainsWhereStacksAreUnwound) {
  options_.stacks = Stacks::kAuto;
  const auto recorder = must(Recorder::open(options_, console_));
  constexpr uint64_t kStackFields = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
  EXPECT_EQ(recorder->sampler().events().front().attr.sample_type & kStackFields, kStackFields);
  EXPECT_EQ(recorder->metadata().events.at(0).attr.sample_type & kStackFields, PERF_SAMPLE_CALLCHAIN);
}

TEST_F(FakeRecording, WaitsForItsDelayAndEndsAfterItsDuration) {
  options_.delay_nanos = 1;
  options_.duration_nanos = 1;
  KeepingSink sink;
  const auto recorder = must(Recorder::open(options_, console_));
  must(recorder->start(sink));
  EXPECT_NE(fake_.running(0, PERF_COUNT_SW_DUMMY), nullptr);
  EXPECT_EQ(fake_.running(0, PERF_COUNT_SW_CPU_CLOCK), nullptr);
  while (must(recorder->step())) continue;
  EXPECT_NE(fake_.running(0, PERF_COUNT_SW_CPU_CLOCK), nullptr);
}

TEST_F(FakeRecording, ASinksFailureEndsIt) {
  struct Failing : KeepingSink {
    Status end_round() override { return fail("disk full"); }
  } sink;
  const auto recorder = must(Recorder::open(options_, console_));
  must(recorder->start(sink));
  Result<bool> goes_on = true;
  while (goes_on) goes_on = recorder->step();
  EXPECT_EQ(goes_on.error().message, "disk full");
}

TEST_F(FakeRecording, WhatIsShedForAStalledFileIsReportedAndCountedByItsReader) {
  struct Stall : capture::Stage {
    using Stage::Stage;
    Status write(std::string_view records) override {
      released.wait();
      return next_.write(records);
    }
    std::promise<void> release;
    std::shared_future<void> released = release.get_future();
  };
  struct Counter : replay::Consumer {
    void on_sample(const replay::Sample&) override { ++samples; }
    uint64_t samples = 0;
  } counter;
  const testing::TempDir folder;
  const FileOptions file{.path = folder.path() + "/perf.data", .no_build_ids = true};
  options_.queue_bytes = size_t{64} << 10;
  const auto recorder = must(Recorder::open(options_, console_));
  FileSink sink(file, recorder->metadata(), 0, console_);
  Stall stall(sink);
  must(sink.open());
  must(recorder->start(stall));
  sink.start();
  for (int round = 0; round < 100; ++round) {
    emit_samples(round % 2, 50);
    must(recorder->step());
  }
  stall.release.set_value();
  must(recorder->finish());

  const Losses losses = recorder->losses();
  EXPECT_GT(losses.shed.samples, 3000);
  EXPECT_EQ(losses.records(), losses.shed.samples);
  EXPECT_TRUE(contains(recorder->loss_notices().at(0).message, format_count(losses.shed.samples) + " whole samples"));
  const auto recording = must(replay::Recording::open(file.path, {}));
  must(recording->play(counter));
  EXPECT_EQ(counter.samples + losses.shed.samples, 5000);
  EXPECT_EQ(recording->replay().losses().shed, losses.shed);
  EXPECT_EQ(recording->replay().losses().out_of_order, 0);
  EXPECT_TRUE(contains(replay::shortcomings(*recording).at(0).message, format_count(losses.shed.samples)));
}

}  // namespace
}  // namespace sonde::record
