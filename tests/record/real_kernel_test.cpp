// The recorder and its unwinding threads on the real kernel, sampling this process and its children.
#include <algorithm>
#include <cstdlib>

#include "busy_thread.h"
#include "records.h"
#include "sonde/record/live_replay.h"
#include "sonde/record/replay_sink.h"
#include "sonde/record/session.h"
#include "sonde/record/unwind_stage.h"
#include "sonde/replay/recording.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::BusyThread;
using testing::must;

RecorderOptions sampling_of(const BusyThread& busy, Stacks stacks) {
  RecorderOptions options;
  options.events.requests = {{"cpu-clock:u"}};
  options.target.target.tids = {busy.tid()};
  options.sampling.frequency = 1000;
  options.sampling.stack_bytes = 8192;
  options.stacks = stacks;
  return options;
}

// Stored callers' addresses lie inside their calls.
bool passes_through(const perfdata::Words& chain, uint64_t return_address) {
  for (size_t index = 0; index < chain.size(); ++index)
    if (chain[index] == return_address - 1) return true;
  return false;
}

struct StackCounter : replay::Consumer {
  void on_sample(const replay::Sample& sample) override {
    in_order = in_order && sample.time >= latest;
    latest = sample.time;
    ++samples;
    if (passes_through(sample.callchain, return_address)) ++whole;
  }
  bool wants_more() const override { return samples < kEnough; }

  static constexpr uint64_t kEnough = 100;
  uint64_t return_address = 0;
  uint64_t latest = 0;
  uint64_t samples = 0;
  uint64_t whole = 0;
  bool in_order = true;
};

TEST(RealKernel, StreamsUnwoundSamplesFromItsOwnThreadUntilTheConsumerHasEnough) {
  const Console console("test");
  const BusyThread busy;
  StackCounter counter;
  counter.return_address = busy.return_address();
  const auto recorder = must(Recorder::open(sampling_of(busy, Stacks::kAuto), console));
  ReplaySink sink(recorder->metadata(), {}, counter);
  RunLoop loop = must(RunLoop::create());
  const auto thread = must(RecorderThread::start(*recorder, sink, loop));
  while (!thread->has_ended()) must(sleep_on({thread->ended_fd()}, RunLoop::kForever));
  must(thread->join());
  EXPECT_GE(counter.samples, StackCounter::kEnough);
  EXPECT_GE(sink.samples(), counter.samples);
  EXPECT_GT(counter.whole, counter.samples * 95 / 100);
  EXPECT_TRUE(counter.in_order);
}

TEST(RealKernel, ALiveReplayEndsWithItsTargetAndGivesAllOfItsSamples) {
  struct Names : replay::Consumer {
    void on_sample(const replay::Sample& sample) override {
      ++samples;
      const replay::FrameId leaf = replay->leaf(sample);
      if (testing::contains(replay->frames().function_of(leaf).name, "BusyThread::spin")) ++spinning;
    }
    replay::Replay* replay = nullptr;
    uint64_t samples = 0;
    uint64_t spinning = 0;
  } names;
  const Console console("test");
  std::optional<BusyThread> busy(std::in_place);
  const auto live = must(LiveReplay::open(sampling_of(*busy, Stacks::kNone), {}, console));
  names.replay = &live->replay();
  must(live->start());
  while (must(live->wait())) {
    live->feed_replay();
    live->replay().deliver(names);
    if (names.samples >= 100) busy.reset();
  }
  must(live->finish());
  live->feed_replay();
  live->replay().deliver(names);
  EXPECT_FALSE(busy);
  EXPECT_GT(names.spinning, names.samples * 9 / 10);
  EXPECT_GE(live->fed_nanos(), (names.samples - 1) * kNanosPerMilli);
}

TEST(RealKernel, RecordsACommandToAFileAndGivesItsStatus) {
  struct Faults : replay::Consumer {
    void on_sample(const replay::Sample& sample) override { names.emplace_back(sample.thread->name); }
    std::vector<std::string> names;
  } faults;
  const Console console("test");
  const testing::TempDir folder;
  const FileOptions file{.path = folder.write("perf.data", "earlier"), .no_build_id_cache = true};
  RecorderOptions options;
  options.events.requests = {{"faults:u"}};
  options.sampling.period = 1;
  EXPECT_EQ(must(record_to_file(options, file, {"sh", "-c", "exit 7"}, console)), 7);
  EXPECT_EQ(must(read_file(file.path + ".old")), "earlier");
  const auto recording = must(replay::Recording::open(file.path, {}));
  must(recording->play(faults));
  EXPECT_GT(faults.names.size(), 10);
  EXPECT_EQ(faults.names, std::vector<std::string>(faults.names.size(), "sh"));
}

// Real stack copies of a busy thread, to be unwound again and again.
class Unwinding : public ::testing::Test {
 protected:
  static constexpr uint64_t kSamples = 3000;
  static constexpr uint64_t kBeforeMaps = 700;
  static constexpr uint64_t kSamplesPerRound = 20;

  void SetUp() override {
    struct Copies : KeepingSink {
      Status end_round() override {
        has_enough = count(PERF_RECORD_SAMPLE) >= 20;
        return {};
      }
      bool wants_more() const override { return !has_enough; }
      std::atomic<bool> has_enough = false;
    } sink;
    ::setenv("SONDE_THREADS", "4", 1);
    const Console console("test");
    const BusyThread busy;
    return_address_ = busy.return_address();
    const auto recorder = must(Recorder::open(sampling_of(busy, Stacks::kDwarf), console));
    events_ = recorder->metadata().events;
    must(recorder->start(sink));
    while (must(recorder->step())) must(sleep_on(recorder->descriptors(), recorder->patience_nanos()));
    must(recorder->finish());
    for (std::string& record : sink.records) {
      const uint32_t type = perfdata::Record{record.data()}.type();
      if (type == PERF_RECORD_SAMPLE) samples_.push_back(record);
      if (type == PERF_RECORD_MMAP2) maps_.push_back(record);
    }
  }
  void TearDown() override { ::unsetenv("SONDE_THREADS"); }

  // Sample N has the time 2N. Each round has the odd ones before the even, as if from two CPUs, and the maps come
  // between two samples.
  std::vector<std::string> unwind(unsigned threads, bool is_behind, size_t& threads_used) {
    const perfdata::SampleLayout layout(events_.front().attr);
    KeepingSink sink;
    UnwindStage stage(sink, {.events = events_, .most_threads = threads});
    stage.watch_for_backlog([is_behind] { return is_behind; });
    const auto write_at = [&](std::string record, uint64_t time) {
      layout.set_time(record.data(), time);
      must(stage.write(record));
    };
    for (uint64_t first = 1; first <= kSamples; first += kSamplesPerRound) {
      for (const uint64_t cpu : {0, 1})
        for (uint64_t number = first + cpu; number < first + kSamplesPerRound; number += 2)
          write_at(samples_[number % samples_.size()], 2 * number);
      if (first == kBeforeMaps + 1)
        for (const std::string& map : maps_) write_at(map, 2 * kBeforeMaps + 1);
      must(stage.end_round());
    }
    must(stage.finish());
    threads_used = stage.threads_used();
    return sink.records;
  }

  // How many samples have been passed on after a round for each of these times, by a stage that is always behind.
  size_t passed_on_while_behind(const std::vector<uint64_t>& times) {
    KeepingSink sink;
    UnwindStage stage(sink, {.events = events_, .most_threads = 2});
    stage.watch_for_backlog([] { return true; });
    for (const uint64_t time : times) {
      perfdata::SampleLayout(events_.front().attr).set_time(samples_.front().data(), time);
      must(stage.write(samples_.front()));
      must(stage.end_round());
    }
    const auto is_sample = [](const std::string& bytes) {
      return perfdata::Record{bytes.data()}.type() == PERF_RECORD_SAMPLE;
    };
    return std::ranges::count_if(sink.records, is_sample);
  }

  std::vector<perfdata::Event> events_;
  std::vector<std::string> samples_;
  std::vector<std::string> maps_;
  uint64_t return_address_ = 0;
};

TEST_F(Unwinding, ABacklogOfFewSamplesIsNotHeldBackForLong) {
  constexpr uint64_t kStep = kNanosPerSecond / 10;
  EXPECT_EQ(passed_on_while_behind({1, 2, 3, 4, 5, 6}), 0U);
  EXPECT_GE(passed_on_while_behind({kStep, 2 * kStep, 3 * kStep, 4 * kStep, 5 * kStep, 6 * kStep}), 4U);
}

TEST_F(Unwinding, ManyThreadsGiveTheSameBytesAsOneEachSampleAgainstTheMapsOfItsTime) {
  size_t threads_used = 0;
  const std::vector<std::string> shared = unwind(4, true, threads_used);
  EXPECT_EQ(threads_used, 4);
  const std::vector<std::string> alone = unwind(1, true, threads_used);
  EXPECT_EQ(threads_used, 1);
  EXPECT_TRUE(shared == alone);

  const perfdata::SampleLayout layout(attr_after_unwinding(events_.front().attr));
  uint64_t number = 0;
  uint64_t whole = 0;
  for (const std::string& record : shared) {
    if (perfdata::Record{record.data()}.type() != PERF_RECORD_SAMPLE) continue;
    ++number;
    perfdata::Sample sample;
    ASSERT_TRUE(layout.decode({record.data()}, sample));
    ASSERT_EQ(sample.time, 2 * number);
    if (!passes_through(sample.callchain, return_address_)) continue;
    ASSERT_GT(number, kBeforeMaps);
    ++whole;
  }
  EXPECT_EQ(number, kSamples);
  EXPECT_GT(whole, (kSamples - kBeforeMaps) * 9 / 10);
}

TEST_F(Unwinding, StartsNoThreadWhileItKeepsUp) {
  size_t threads_used = 0;
  EXPECT_EQ(unwind(4, false, threads_used).size(), kSamples + maps_.size());
  EXPECT_EQ(threads_used, 1);
}

}  // namespace
}  // namespace sonde::record
