#include "sonde/record/queue.h"

#include <future>

#include "records.h"
#include "sonde/bpf/stack_joiner.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::must;

constexpr size_t kRoomy = size_t{256} << 20;

perfdata::Event stack_event() {
  perfdata::Event event = test_event(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  event.attr.sample_regs_user = 1;
  return event;
}

// As the kernel writes it: the whole window, and then how much of that is filled.
std::string stack_sample(uint64_t time, uint64_t window, uint64_t filled) {
  const uint64_t registers[] = {77};
  const std::string stack(window, 's');
  perfdata::Sample sample = sample_from({1, 1, time});
  sample.registers_abi = PERF_SAMPLE_REGS_ABI_64;
  sample.registers = perfdata::Words::of(registers);
  sample.stack = stack;
  std::string record = encoded(perfdata::SampleLayout(stack_event().attr), sample);
  return record.replace(record.size() - sizeof filled, sizeof filled, bytes_of(filled));
}

struct StalledSink : KeepingSink {
  Status write(std::string_view bytes) override {
    released.wait();
    return KeepingSink::write(bytes);
  }

  std::promise<void> release;
  std::shared_future<void> released = release.get_future();
};

perfdata::Shed shed_as_read(const KeepingSink& sink) {
  perfdata::Shed shed;
  for (const std::string& record : sink.records) shed.add({record.data()});
  return shed;
}

TEST(Queue, KeepsOrderAndCutsStacksToWhatIsFilled) {
  KeepingSink sink;
  RecordQueue queue(sink, {stack_event()}, kRoomy);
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
  StalledSink sink;
  RecordQueue queue(sink, {stack_event()}, kRoomy);
  for (int round = 0; round < 100; ++round) {
    must(queue.write(stack_sample(1, 4096, 4096)));
    must(queue.end_round());
  }
  sink.release.set_value();
  must(queue.finish());
  EXPECT_EQ(sink.records.size(), 100);
  EXPECT_FALSE(queue.shed().any());
}

TEST(Queue, ReturnsTheSinksFailure) {
  struct Failing : KeepingSink {
    Status write(std::string_view) override { return fail("disk full"); }
  } sink;
  RecordQueue queue(sink, {stack_event()}, kRoomy);
  must(queue.write(stack_sample(1, 8, 8)));
  EXPECT_EQ(testing::failure(queue.finish()), "disk full\n");
}

TEST(Queue, ShedsTheKernelUnwindersOwnRecordsWithoutCountingThem) {
  StalledSink sink;
  RecordQueue queue(sink, {stack_event()}, 1024);
  std::string records;
  for (int count = 0; count < 2; ++count)
    test_layout().append_record(records, bpf::kRecordWantedRule, 0, std::string(512, 'r'), {});
  for (int round = 0; round < 3; ++round) {
    must(queue.write(records));
    must(queue.end_round());
  }
  sink.release.set_value();
  must(queue.finish());
  EXPECT_EQ(sink.records.size(), 2);
  EXPECT_FALSE(queue.shed().any());
}

TEST(Queue, ShedsStacksThenSamplesThenMapsAndAccountsForEach) {
  constexpr size_t kCapacity = size_t{64} << 10;
  constexpr uint64_t kRounds = 600;
  StalledSink sink;
  RecordQueue queue(sink, {stack_event()}, kCapacity);
  for (uint64_t time = 1; time <= kRounds; ++time) {
    must(queue.write(stack_sample(time, 1024, 1024) + make_map(1, time << 12, 4096, "/a", time)));
    must(queue.end_round());
  }
  std::string kernels_loss;
  perfdata::append_loss(kernels_loss, test_layout(), perfdata::LossKind::kKernel, 7, {});
  must(queue.write(kernels_loss));
  sink.release.set_value();
  must(queue.finish());

  uint64_t stacks = 0;
  uint64_t lost = 0;
  size_t bytes = 0;
  const perfdata::SampleLayout layout(stack_event().attr);
  for (const std::string& text : sink.records) {
    const perfdata::Record record{text.data()};
    bytes += text.size();
    if (record.type() == PERF_RECORD_LOST) lost += perfdata::lost_count(record);
    perfdata::Sample sample;
    if (record.type() != PERF_RECORD_SAMPLE) continue;
    ASSERT_TRUE(layout.decode(record, sample));
    ASSERT_EQ(sample.registers[0], 77);
    if (sample.stack.empty()) continue;
    ++stacks;
    ASSERT_EQ(sample.time, stacks) << "the load only grows, so each kind is kept up to a point";
  }
  const uint64_t samples = sink.count(PERF_RECORD_SAMPLE);
  const uint64_t maps = sink.count(PERF_RECORD_MMAP2);
  EXPECT_GT(stacks, 0);
  EXPECT_GT(samples, stacks);
  EXPECT_GT(maps, samples);
  EXPECT_GT(kRounds, maps);
  EXPECT_EQ(queue.shed(), (perfdata::Shed{samples - stacks, kRounds - samples, kRounds - maps}));
  EXPECT_EQ(shed_as_read(sink), queue.shed());
  EXPECT_EQ(lost, 7 + queue.shed().samples + queue.shed().task_records);
  EXPECT_LT(bytes, kCapacity + 1024);
}

TEST(Queue, CountsTheSinksBacklogAndRecoversWhenItIsGone) {
  struct Backlogged : KeepingSink {
    size_t backlog() const override { return held; }
    std::atomic<size_t> held = 0;
  } sink;
  RecordQueue queue(sink, {stack_event()}, kRoomy);
  sink.held = kRoomy / 4 * 3;
  must(queue.write(stack_sample(1, 8, 8) + make_comm(1, "kept", 2)));
  sink.held = 0;
  must(queue.write(stack_sample(3, 8, 8)));
  must(queue.finish());
  EXPECT_EQ(sink.count(PERF_RECORD_COMM), 1);
  EXPECT_EQ(sink.count(PERF_RECORD_SAMPLE), 1);
  EXPECT_EQ(shed_as_read(sink), (perfdata::Shed{0, 1, 0}));
}

}  // namespace
}  // namespace sonde::record
