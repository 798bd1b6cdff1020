#include "sonde/record/task_ledger.h"

#include "records.h"
#include "sonde/capture/synthesis.h"
#include "test_support.h"

namespace sonde::record {
namespace {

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

TEST(Ledger, FollowsForksAndExitsThatComeOutOfOrder) {
  const perfdata::SampleLayout layout = test_layout();
  const capture::Synthesizer synthesizer(layout, 1);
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

TEST(Ledger, AnExecLeavesOnlyTheNewProgram) {
  TaskLedger ledger(test_layout());
  ledger.observe(make_comm(7, "sh", 1) + make_map(7, 0x1000, 0x1000, "/bin/sh", 2));
  ledger.observe(make_comm(7, "ls", 3, true) + make_map(7, 0x5000, 0x1000, "/bin/ls", 4));
  ledger.end_round();
  ledger.end_round();
  EXPECT_EQ(describe(ledger.summary()), (Lines{"7/7 ls", "7 5000+1000@0 /bin/ls"}));
}

}  // namespace
}  // namespace sonde::record
