#include "sonde/perfdata/records.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <random>

#include "test_support.h"

namespace sonde::perfdata {
namespace {

constexpr uint64_t kUsualFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                  PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
constexpr uint64_t kStackFields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
constexpr uint64_t kThreeWords[] = {11, 22, 33};

SampleLayout layout_with(uint64_t fields) {
  perf_event_attr attr{};
  attr.sample_type = fields;
  attr.sample_id_all = true;
  attr.sample_regs_user = 0b111;
  return SampleLayout(attr);
}

Sample full_sample() {
  Sample sample{.misc = PERF_RECORD_MISC_USER, .pid = 1, .tid = 2, .cpu = 3, .ip = 4, .time = 5, .address = 6, .id = 7};
  sample.period = 8;
  sample.callchain = Words::of(kThreeWords);
  sample.raw = "twelve bytes";
  sample.branches = Words::of(kThreeWords);
  sample.registers_abi = PERF_SAMPLE_REGS_ABI_64;
  sample.registers = Words::of(kThreeWords);
  sample.stack = "a stack of odd length";
  sample.weight = 9;
  sample.cgroup = 10;
  return sample;
}

TEST(Layout, WritesASampleAsTheKernelDocumentsIt) {
  std::string record;
  layout_with(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)
      .append_sample(record, full_sample());
  const uint64_t body[] = {7, 4, 5, 8, 3, 11, 22, 33};
  EXPECT_EQ(Record{record.data()}.body(), bytes_of(body));
}

TEST(Layout, ReadsWhatItWritesForAnyChoiceOfFields) {
  constexpr uint64_t kAllFields = ((PERF_SAMPLE_CGROUP << 1) - 1) & ~(PERF_SAMPLE_READ | PERF_SAMPLE_AUX);
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t fields = random() & kAllFields;
    const auto if_has = [&](uint64_t field, auto value) { return fields & field ? value : decltype(value){}; };
    const SampleLayout layout = layout_with(fields);
    const Sample written = full_sample();
    std::string sample_record;
    layout.append_sample(sample_record, written);
    ASSERT_EQ(sample_record.size() % 8, 0);
    Sample read;
    ASSERT_TRUE(layout.decode({sample_record.data()}, read)) << fields;
    ASSERT_EQ(read.ip, if_has(PERF_SAMPLE_IP, written.ip));
    ASSERT_EQ(read.callchain.bytes, if_has(PERF_SAMPLE_CALLCHAIN, written.callchain.bytes));
    ASSERT_EQ(read.raw, if_has(PERF_SAMPLE_RAW, written.raw));
    ASSERT_EQ(read.branches.bytes, if_has(PERF_SAMPLE_BRANCH_STACK, written.branches.bytes));
    ASSERT_EQ(read.registers.bytes, if_has(PERF_SAMPLE_REGS_USER, written.registers.bytes));
    ASSERT_EQ(read.stack, if_has(PERF_SAMPLE_STACK_USER, written.stack));
    ASSERT_EQ(read.weight, if_has(PERF_SAMPLE_WEIGHT, written.weight));
    ASSERT_EQ(read.cgroup, if_has(PERF_SAMPLE_CGROUP, written.cgroup));

    std::string comm_record;
    append_comm(comm_record, layout, {1, 2, "name"}, {1, 2, 5, 3, 7});
    for (std::string* record : {&sample_record, &comm_record}) {
      layout.set_time(record->data(), 50);
      layout.set_id(record->data(), 70);
      const Origin origin = layout.origin({record->data()});
      ASSERT_EQ(origin.tid, if_has(PERF_SAMPLE_TID, 2));
      ASSERT_EQ(origin.cpu, if_has(PERF_SAMPLE_CPU, 3));
      ASSERT_EQ(origin.time, if_has(PERF_SAMPLE_TIME, 50));
      ASSERT_EQ(origin.id, if_has(PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, 70));
    }
    ASSERT_EQ(decode_comm({comm_record.data()})->name, "name");
  }
}

TEST(Layout, CutsAStackAndKeepsWhatFollowsIt) {
  const SampleLayout layout = layout_with(kUsualFields | kStackFields | PERF_SAMPLE_WEIGHT);
  std::string whole;
  layout.append_sample(whole, full_sample());
  Sample sample;
  ASSERT_TRUE(layout.decode({whole.data()}, sample));
  for (const size_t most : {0, 5, 100}) {
    std::string cut;
    append_with_stack_cut(cut, {whole.data()}, sample, most);
    Sample read;
    ASSERT_TRUE(layout.decode({cut.data()}, read));
    EXPECT_EQ(Record{cut.data()}.size(), cut.size());
    EXPECT_EQ(read.stack, sample.stack.substr(0, most));
    EXPECT_EQ(read.weight, 9);
  }
}

TEST(Layout, PutsAChainInPlaceOfTheStackAndSaysWhereItHadToBeCut) {
  const SampleLayout layout = layout_with(kUsualFields | kStackFields);
  std::string whole;
  layout.append_sample(whole, full_sample());
  Sample sample;
  ASSERT_TRUE(layout.decode({whole.data()}, sample));
  for (const auto& [frames, end] : {std::pair(10, StackEnd::kRoot), std::pair(10'000, StackEnd::kTooDeep)}) {
    std::string unwound;
    append_with_chain(unwound, {whole.data()}, sample, std::vector<uint64_t>(frames, 99), StackEnd::kRoot);
    Sample read;
    ASSERT_TRUE(layout_with(kUsualFields).decode({unwound.data()}, read));
    EXPECT_EQ(Record{unwound.data()}.size(), unwound.size());
    EXPECT_EQ(read.callchain[9], 99);
    EXPECT_EQ(read.raw, "twelve bytes");
    EXPECT_EQ(static_cast<StackEnd>(read.misc >> kStackEndShift), end);
  }
}

TEST(Layout, AMapKeepsItsIdentity) {
  MapRecord written{.pid = 1, .tid = 2, .start = 3, .length = 4, .file_offset = 5, .inode = 6};
  written.device = makedev(254, 300);
  written.inode_generation = 7;
  written.path = "/bin/a";
  written.protection = PROT_READ | PROT_EXEC;
  std::string by_inode;
  append_map(by_inode, layout_with(kUsualFields), written, {});
  const MapRecord read = *decode_map({by_inode.data()});
  EXPECT_EQ(std::tie(read.inode, read.device, read.inode_generation, read.path, read.protection),
            std::tie(written.inode, written.device, written.inode_generation, written.path, written.protection));
  written.build_id = "abcdefgh";
  std::string by_build_id;
  append_map(by_build_id, layout_with(kUsualFields), written, {});
  EXPECT_EQ(decode_map({by_build_id.data()})->build_id, "abcdefgh");
  EXPECT_EQ(decode_map({by_build_id.data()})->path, "/bin/a");
}

TEST(Layout, ShedKindsAreCountedApartAndOnlyMissingRecordsAsLost) {
  const SampleLayout layout = layout_with(kUsualFields);
  std::string records;
  append_loss(records, layout, LossKind::kKernel, 1, {.id = 9});
  append_loss(records, layout, LossKind::kShedStackCopies, 20, {.id = 9});
  append_loss(records, layout, LossKind::kShedSamples, 300, {.id = 9});
  append_loss(records, layout, LossKind::kShedTaskRecords, 4000, {.id = 9});
  Shed shed;
  uint64_t lost = 0;
  for_each_record(records, [&](Record record) {
    shed.add(record);
    lost += lost_count(record);
  });
  EXPECT_EQ(shed, (Shed{20, 300, 4000}));
  EXPECT_EQ(lost, 4301);
}

}  // namespace
}  // namespace sonde::perfdata
