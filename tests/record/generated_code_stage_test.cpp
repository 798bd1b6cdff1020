#include "sonde/record/generated_code_stage.h"

#include "records.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::must;

class EarlierKernelCode : public ::testing::Test {
 protected:
  static constexpr uint64_t kText = 0x10000, kModule = 0x20000, kOldProgram = 0x30000, kNewProgram = 0x40000;
  static constexpr uint32_t kSize = 0x100;

  void map_kernel() {
    std::string records;
    perfdata::append_map(records, layout_,
                         {.pid = -1, .start = kText, .length = kSize, .path = "[kernel.kallsyms]_text", .kernel = true},
                         {});
    perfdata::append_map(records, layout_,
                         {.pid = -1, .start = kModule, .length = kSize, .path = "[ext4]", .kernel = true}, {});
    perfdata::append_kernel_symbol(records, layout_, {.start = kNewProgram, .length = kSize, .name = "new"},
                                   PERF_RECORD_KSYMBOL_TYPE_BPF, {});
    must(stage_.write(records));
    sink_.records.clear();
  }
  void sample(uint64_t ip, uint64_t caller) {
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL, ip, caller, PERF_CONTEXT_USER, 0x99000};
    perfdata::Sample made = sample_from({1, 1, 5, 0, 1}, ip);
    made.misc = PERF_RECORD_MISC_KERNEL;
    made.callchain = perfdata::Words::of(chain);
    must(stage_.write(encoded(layout_, made)));
  }

  perfdata::SampleLayout layout_ = test_layout(PERF_SAMPLE_CALLCHAIN);
  int listings_ = 0;
  KeepingSink sink_;
  GeneratedCodeStage stage_{
      sink_, {test_event(PERF_SAMPLE_CALLCHAIN)}, [this] {
        ++listings_;
        return std::vector<bpf::GeneratedCode>{{kOldProgram, kSize, true, "old"}, {kNewProgram, kSize, true, "new"}};
      }};
};

TEST_F(EarlierKernelCode, IsNotListedWhileEveryAddressIsCovered) {
  sample(kOldProgram, kText);  // the kernel's addresses are hidden so far
  map_kernel();
  sample(kModule, kText);
  sample(kNewProgram + kSize - 1, kText);
  EXPECT_EQ(listings_, 0);
}

TEST_F(EarlierKernelCode, IsAnnouncedOnceAheadOfTheSampleThatNeedsIt) {
  map_kernel();
  sample(kText, kOldProgram + 1);
  sample(kModule + kSize, kText);
  EXPECT_EQ(listings_, 1);
  ASSERT_EQ(sink_.records.size(), 3U);
  const perfdata::Record first{sink_.records[0].data()};
  const perfdata::KernelSymbolRecord symbol = perfdata::decode_kernel_symbol(first).value();
  EXPECT_EQ(symbol.name, "old");
  EXPECT_EQ(symbol.start, kOldProgram);
  EXPECT_EQ(symbol.length, kSize);
  EXPECT_EQ(layout_.time_of(first), 0U);
}

}  // namespace
}  // namespace sonde::record
