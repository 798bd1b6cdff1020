#include "sonde/bpf/stack_joiner.h"

#include "../../lib/bpf/unwinder_shared.h"
#include "sonde/base/text.h"
#include "test_support.h"

namespace sonde::bpf {
namespace {

using perfdata::StackEnd;
using testing::must;
using Chain = std::vector<uint64_t>;

constexpr uint64_t kSharedFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
constexpr size_t kRoomForCopies = 768 << 10;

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
      Chain chain;
      sample.callchain.append_to(chain);
      std::string long_copy;
      if (!is_stalled) long_copies.take(sample).write_to(long_copy);
      if (!long_copy.empty()) sample.stack = long_copy;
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
              uint16_t stack_size = 0) {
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
  // Without a `fill`, it is not in memory.
  void report_page(int cpu, uint16_t slot, std::optional<char> fill) {
    const std::string page(fill ? kStackPageBytes : 0, fill.value_or(0));
    const PageHeader header{kNoWalkButPage, slot, static_cast<uint32_t>(page.size())};
    emit(cpu, 1, {.tid = 7, .raw = std::string(bytes_of(header)) + page});
  }
  std::string long_copy(uint64_t address, uint32_t page_count) {
    CopyHeader copy{.page_count = page_count};
    copy.registers[kCopiedStackPointer] = address;
    report(0, 7, kWalkCopied, {}, bytes_of(copy));
    sample(0, 7);
    return joined.back().stack;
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
  LongCopies long_copies{kRoomForCopies};
  StackJoiner joiner{*this, events, 1, long_copies};
  std::vector<Joined> joined;
  std::vector<WantedRule> wanted;
  perfdata::Shed shed;
  size_t loss_records = 0;
  bool is_stalled = false;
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

TEST_F(Joining, ALongCopyIsTheLatestPagesOfItsRing) {
  constexpr uint64_t kAddress = (3 * kLongCopyPages - 1) * kStackPageBytes + 4000;  // the slots wrap round
  report_page(0, kLongCopyPages - 1, 'a');
  report_page(0, 0, 'b');
  report_page(0, 1, 'c');
  report_page(1, 1, 'x');
  const std::string start = std::string(96, 'a') + std::string(kStackPageBytes, 'b');
  EXPECT_EQ(long_copy(kAddress, 3), start + std::string(kStackPageBytes, 'c'));
  report_page(0, 1, 'd');
  EXPECT_EQ(long_copy(kAddress, 3), start + std::string(kStackPageBytes, 'd'));
  EXPECT_EQ(long_copy(kAddress, 2), start);
  EXPECT_EQ(long_copy(kAddress, 9).size(), start.size() + kStackPageBytes) << "the next page never came";
}

TEST_F(Joining, APageThatIsNotInMemoryNeitherEndsTheCopyNorPassesForARoot) {
  report_page(0, 0, std::nullopt);
  report_page(0, 1, 'b');
  const std::string stack = long_copy(0, 2);
  ASSERT_EQ(stack.find('b'), kStackPageBytes);
  EXPECT_EQ(stack.find('\0'), std::string::npos);
}

TEST_F(Joining, LongCopiesThatWaitShareTheirPagesAndThenGiveWayToWhatARecordHolds) {
  std::string whole;
  const auto report_all_pages = [&] {
    whole.clear();
    for (uint16_t slot = 0; slot < kLongCopyPages; ++slot) {
      const auto fill = static_cast<char>(slot + joined.size());
      report_page(0, slot, fill);
      whole.append(kStackPageBytes, fill);
    }
  };
  report_all_pages();
  const std::string first = whole;
  is_stalled = true;
  for (int count = 0; count < 100; ++count) ASSERT_EQ(long_copy(0, kLongCopyPages), "");
  report_all_pages();
  const std::string own = long_copy(0, kLongCopyPages);
  EXPECT_GT(own.size(), 60'000);
  EXPECT_TRUE(whole.starts_with(own));
  std::string waited;
  long_copies.take({.tid = 7}).write_to(waited);
  EXPECT_TRUE(waited == first);
}

TEST(LongCopies, AreNotGivenToAnotherSampleAndMakeRoomWhenTheirOwnWasShed) {
  LongCopies copies(2);
  const auto put = [&](uint64_t time) {
    LongCopy copy{.pages = {std::make_shared<const std::string>()}, .cost = 1};
    return copies.put({.tid = 7, .time = time}, copy);
  };
  ASSERT_TRUE(put(5) && put(6));
  EXPECT_FALSE(put(7));
  EXPECT_TRUE(copies.take({.tid = 8, .time = 5}).pages.empty());
  EXPECT_TRUE(copies.take({.tid = 7, .time = 7}).pages.empty());
  EXPECT_EQ(copies.take({.tid = 7, .time = 5}).pages.size(), 1) << "it came late";
  EXPECT_TRUE(copies.take({.tid = 7, .time = 2 * kNanosPerSecond}).pages.empty());
  EXPECT_TRUE(put(2 * kNanosPerSecond) && put(2 * kNanosPerSecond));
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
