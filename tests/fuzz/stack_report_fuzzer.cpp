// The kernel unwinder's reports. The input is a series of a byte that says what comes, two of length, and its bytes.
#include <cstdlib>

#include "../../lib/bpf/unwinder_shared.h"
#include "sonde/bpf/stack_joiner.h"

namespace {

using namespace sonde;

constexpr uint64_t kFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
enum What : uint8_t { kIsSample = 1, kOnOtherCpu = 2, kOfOtherThread = 4, kAfterLoss = 8 };

struct Checker : capture::RecordSink {
  Status write(std::string_view records) override {
    perfdata::for_each_record(records, [&](perfdata::Record record) {
      if (record.type() != PERF_RECORD_SAMPLE) return;
      perfdata::Sample sample;
      if (!layout.decode(record, sample)) std::abort();
      const bpf::LongCopy copy = long_copies.take(sample);
      copy.write_to(stack);
      if (stack.size() != copy.size() || stack.size() > size_t{kLongCopyPages} * kStackPageBytes) std::abort();
      ++samples;
    });
    return {};
  }
  Status end_round() override { return {}; }

  perfdata::SampleLayout layout{
      {.sample_type = kFields | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
       .sample_id_all = true,
       .sample_regs_user = (uint64_t{1} << kCopiedRegisters) - 1}};
  bpf::LongCopies long_copies{size_t{8} * kStackPageBytes};
  std::string stack;
  size_t samples = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kLongestField = 65'000;  // leaves room in a record for the others
  const std::vector<perfdata::Event> events{
      {{.sample_type = kFields, .sample_id_all = true}, "stacks", {1}},
      {{.sample_type = kFields | PERF_SAMPLE_CALLCHAIN, .sample_id_all = true}, "event", {2}}};
  Checker checker;
  bpf::StackJoiner joiner(checker, events, 0, checker.long_copies);
  size_t samples = 0;
  for (ByteReader reader({reinterpret_cast<const char*>(data), size});;) {
    const std::string_view head = reader.bytes(3);
    if (!reader.ok()) break;
    const auto what = static_cast<uint8_t>(head[0]);
    const std::string_view bytes = reader.bytes(load<uint16_t>(head.data() + 1)).substr(0, kLongestField);
    const perfdata::Event& event = events[what & kIsSample];
    perfdata::Sample sample{.tid = what & kOfOtherThread, .id = event.ids.front()};
    if (what & kIsSample) {
      sample.callchain = perfdata::Words{bytes}.first(bytes.size() / sizeof(uint64_t));
      ++samples;
    } else {
      sample.raw = bytes;
    }
    const perfdata::SampleLayout layout(event.attr);
    std::string records;
    if (what & kAfterLoss) perfdata::append_loss(records, layout, perfdata::LossKind::kKernel, 1, {});
    layout.append_sample(records, sample);
    joiner.begin_ring(what & kOnOtherCpu);
    if (!joiner.write(records)) std::abort();
  }
  if (!joiner.finish() || checker.samples != samples) std::abort();
  return 0;
}
