#include "sonde/stat/stat.h"

#include "fake_kernel.h"

namespace sonde::counting {
namespace {

using testing::FakeKernel;
using testing::must;

class Stat : public ::testing::Test {
 protected:
  Stat() {
    options_.counting.sources = {.pmu_root = "/absent", .vendor_names = false};
    options_.path = folder_.path() + "/counts";
    options_.separator = ";";
  }

  // Without the line that says when.
  std::vector<std::string> lines(const std::vector<std::string>& command = {"true"}, int status = 0) {
    EXPECT_EQ(must(run_stat(options_, command, console_)), status);
    const std::string text = must(read_file(options_.path));
    const std::vector<std::string_view> all = split(text, '\n');
    EXPECT_TRUE(all.at(0).starts_with("# started on"));
    return {all.begin() + 1, all.end()};
  }

  using Lines = std::vector<std::string>;
  testing::TempDir folder_;
  FakeKernel fake_{2};
  StatOptions options_;
  Console console_{"test"};
};

TEST_F(Stat, ScalesEachCpuByItselfAndKnowsHardwareEventsForWhatTheyAre) {
  options_.counting.kernel = fake_.kernel();
  options_.counting.target.all_cpus = true;
  options_.counting.events.requests = {{"cycles,instructions,branches"}};
  fake_.refusal = [](const perf_event_attr& attr) {
    return attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? ENOENT : 0;
  };
  fake_.reading = [](const FakeKernel::Event& event) {
    const uint64_t value = event.attr.config == PERF_COUNT_HW_CPU_CYCLES ? 100 : 300;
    return std::vector<uint64_t>{value, 1000, event.place.cpu == 0 ? 1000U : 500U};
  };
  EXPECT_EQ(lines(), (Lines{"300;;cycles;1500;75.00;;", "900;;instructions;1500;75.00;3.00;insn per cycle",
                            "<not supported>;;branches;0;100.00;;"}));
  options_.counting.rows.aggregation = Aggregation::kCpu;
  const Lines apart = lines();
  ASSERT_EQ(apart.size(), 6);
  EXPECT_EQ(apart[1], "CPU1;200;;cycles;500;50.00;;");
}

TEST_F(Stat, WhatOnlyTheKernelSeesIsNotZeroForAUserKeptOutOfIt) {
  options_.counting.kernel = fake_.kernel();
  options_.counting.events.requests = {{"cs,faults"}};
  fake_.refusal = [](const perf_event_attr& attr) { return attr.exclude_kernel ? 0 : EACCES; };
  fake_.reading = [](const FakeKernel::Event&) { return std::vector<uint64_t>{0, 10, 10}; };
  EXPECT_EQ(lines(), (Lines{"<not counted>;;cs:u;0;100.00;;", "0;;faults:u;10;100.00;;"}));
}

TEST_F(Stat, RepeatsARealCommandAndGivesItsFailure) {
  options_.counting.events.requests = {{"faults:u"}};
  options_.repeat = 3;
  const std::string runs = folder_.path() + "/runs";
  const Lines found = lines({"sh", "-c", "echo >>$0; exit 4", runs}, 4);
  EXPECT_EQ(must(read_file(runs)), "\n\n\n");
  EXPECT_GT(std::stoi(found.at(0)), 10);
}

TEST_F(Stat, StopsAfterItsIntervals) {
  options_.counting.events.requests = {{"faults:u"}};
  options_.counting.delay_nanos = kNanosPerMilli;
  options_.counting.interval_nanos = kNanosPerMilli;
  options_.counting.most_intervals = 3;
  EXPECT_EQ(lines({"sleep", "100"}).size(), 3);
}

TEST_F(Stat, ACommandThatCannotStartLeavesTheFileAlone) {
  folder_.write("counts", "earlier");
  EXPECT_EQ(run_stat(options_, {"no-such-command"}, console_).error().exit_status, 127);
  EXPECT_EQ(must(read_file(options_.path)), "earlier");
}

}  // namespace
}  // namespace sonde::counting
