#include "sonde/bpf/stack_joiner.h"

#include "../../lib/bpf/unwinder_shared.h"
#include "test_support.h"

namespace sonde::bpf {
namespace {

using perfdata::StackEnd;
using testing::must;
using Chain = std::vector<uint64_t>;

constexpr uint64_t kSharedFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;

struct Joining : ::testing::Test, capture::RecordSink {
  struct Joined {
    Chain chain;
    StackEnd end;
    std::string raw, stack;
    uint64_t pc;
  };

  Status write(std::string_view records) override {
    perf_event_attr attr = events[0].attr;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = (uint64_t{1} << kCopiedRegisters) - 1;
    perfdata::for_each_record(records, [&](perfdata::Record record) {
      shed.add(record);
      if (record.type() == PERF_RECORD_LOST) ++loss_records;
      if (record.type() == kRecordWantedRule) wanted.push_back(load<WantedRule>(record.body().data()));
      if (record.type() != PERF_RECORD_SAMPLE) return;
      perfdata::Sample sample;
      ASSERT_TRUE(perfdata::SampleLayout(attr).decode(record, sample));
      Chain chain(sample.callchain.size());
      for (size_t index = 0; index < chain.size(); ++index) chain[index] = sample.callchain[index];
      joined.push_back({chain, perfdata::stack_end_in(sample.misc), std::string(sample.raw), std::string(sample.stack),
                        sample.registers.empty() ? 0 : sample.registers[kCopiedPc]});
    });
    return {};
  }
  Status end_round() override { return {}; }

  void emit(int cpu, size_t event, perfdata::Sample sample) {
    sample.id = events[event].ids.front();
    std::string record;
    perfdata::SampleLayout(events[event].attr).append_sample(record, sample);
    joiner.begin_ring(cpu);
    must(joiner.write(record));
  }
  void report(int cpu, int tid, WalkOutcome outcome, const Chain& frames, std::string_view rest = "",
              uint32_t stack_size = 0) {
    std::string raw(
        bytes_of(ReportHeader{static_cast<uint16_t>(outcome), static_cast<uint16_t>(frames.size()), stack_size}));
    raw.append(perfdata::Words::of(frames).bytes).append(rest);
    emit(cpu, 1, {.tid = tid, .raw = raw});
  }
  void report_copy(const Chain& frames, FileKey key, const std::string& stack) {
    CopyHeader copy{{.address = 0x500, .offset = 0x50, .file = {key, 4096, 9}, .after_call = 1}};
    copy.registers[kCopiedPc] = 0x501;
    report(0, 7, kWalkCopied, frames, std::string(bytes_of(copy)) + stack, stack.size());
  }
  void sample(int cpu, int tid, std::string_view raw = "data") {
    emit(cpu, 0, {.tid = tid, .callchain = perfdata::Words::of(sampled), .raw = raw});
  }
  static Chain with_kernel(Chain user) {
    user.insert(user.begin(), {PERF_CONTEXT_KERNEL, 0xf0, PERF_CONTEXT_USER});
    return user;
  }

  const Chain sampled = with_kernel({0x10, 0x99});
  const std::vector<perfdata::Event> events{
      {{.sample_type = kSharedFields | PERF_SAMPLE_CALLCHAIN, .sample_id_all = true}, "event", {1}},
      {{.sample_type = kSharedFields, .sample_id_all = true}, "stacks", {2}}};
  StackJoiner joiner{*this, events, 1};
  std::vector<Joined> joined;
  std::vector<WantedRule> wanted;
  perfdata::Shed shed;
  size_t loss_records = 0;
};

TEST_F(Joining, ASampleTakesTheLastReportOfItsThreadInItsRing) {
  report(0, 7, kWalkWhole, {0x1});  // its sample was filtered out
  report(0, 7, kWalkWhole, {0x10, 0x20});
  report(1, 7, kWalkTooDeep, {0x30});
  report(0, 8, kWalkWhole, {0x40});
  sample(1, 7);
  sample(0, 7);
  ASSERT_EQ(joined.size(), 2);
  EXPECT_EQ(joined[0].chain, with_kernel({0x30}));
  EXPECT_EQ(joined[0].end, StackEnd::kTooDeep);
  EXPECT_EQ(joined[1].chain, with_kernel({0x10, 0x20}));
  EXPECT_EQ(joined[1].end, StackEnd::kRoot);
  EXPECT_EQ(joined[1].raw, "data");
  EXPECT_EQ(joiner.counts().in_kernel, 2);
}

TEST_F(Joining, ACopyComesWithTheFramePointersOrTheFramesSoFarAndWithTheRuleThatIsWanted) {
  report_copy({}, 0, "12345678");
  sample(0, 7);
  report_copy({}, 33, "12345678");
  sample(0, 7);
  report_copy({0x10, 0x20}, 33, "12345678");
  sample(0, 7);
  ASSERT_EQ(joined.size(), 3);
  EXPECT_EQ(joined[0].end, StackEnd::kUnknown);
  EXPECT_EQ(joined[1].end, StackEnd::kNoRule);
  EXPECT_EQ(joined[1].chain, sampled);
  EXPECT_EQ(joined[1].stack, "12345678");
  EXPECT_EQ(joined[2].end, StackEnd::kWindow);
  EXPECT_EQ(joined[2].chain, with_kernel({0x10, 0x20}));
  EXPECT_EQ(joined[2].pc, 0x501);
  ASSERT_EQ(wanted.size(), 2);
  EXPECT_EQ(wanted[0].key, 33);
  EXPECT_EQ(wanted[0].offset, 0x50);
  EXPECT_EQ(wanted[0].tid, 7);
}

TEST_F(Joining, TheCopyGivesWayToTheSamplesOwnData) {
  const std::string raw(8004, 'r');
  report_copy({}, 0, std::string(kLargestCopy, 's'));
  sample(0, 7, raw);
  ASSERT_EQ(joined.size(), 1);
  EXPECT_EQ(joined[0].raw, raw);
  EXPECT_GT(joined[0].stack.size(), 56'000);
  EXPECT_LT(joined[0].stack.size(), kLargestCopy);
}

TEST_F(Joining, ASampleWhoseReportIsLostOrCutIsKeptAndCounted) {
  report(0, 7, kWalkWhole, {0x1});
  std::string only_reports_lost;
  perfdata::append_loss(only_reports_lost, perfdata::SampleLayout(events[0].attr), perfdata::LossKind::kKernel, 0, {});
  must(joiner.write(only_reports_lost));
  sample(0, 7);
  report(0, 7, kWalkCopied, {}, "short");
  sample(0, 7);
  must(joiner.end_round());
  ASSERT_EQ(joined.size(), 2);
  for (const Joined& one : joined) {
    EXPECT_EQ(one.chain, sampled);
    EXPECT_EQ(one.pc, 0x10);
  }
  EXPECT_EQ(shed.stack_copies, 2);
  EXPECT_EQ(loss_records, 0);
}

}  // namespace
}  // namespace sonde::bpf
