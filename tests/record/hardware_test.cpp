// The recorder on machines with hardware counters.
#include "fake_hardware.h"
#include "sonde/capture/sample_fields.h"
#include "sonde/record/recorder.h"

namespace sonde::record {
namespace {

using testing::contains;
using testing::Cpu;
using testing::FakeHardware;
using testing::Hardware;
using testing::must;

class Rig {
 public:
  explicit Rig(Hardware hardware) : fake(hardware) {
    options.kernel = fake.kernel();
    options.sources = fake.sources();
    options.target.target.pids = {::getpid()};
    options.sampling.frequency = 1;
  }

  const std::vector<perfdata::Event>& open(const std::string& events) {
    recorder = must(try_to_open(events));
    return recorder->metadata().events;
  }
  std::string refusal(const std::string& events) {
    const auto opened = try_to_open(events);
    return opened ? "" : opened.error().message + '\n' + opened.error().hint;
  }
  std::string concessions() const {
    std::string all;
    for (const Notice& notice : recorder->sampler().event_set().concessions()) all += notice.message + '\n';
    return all;
  }
  // How many hardware events would sample our first thread there. A sanitizer may have another.
  size_t samplers_on(int cpu) const {
    return std::ranges::count_if(fake.events, [&](const FakeHardware::Event& event) {
      const bool samples = event.attr.type != PERF_TYPE_SOFTWARE && event.attr.sample_period != 0;
      return samples && event.place.task == ::getpid() && event.is_open() && fake.counts_on(event, cpu);
    });
  }

  FakeHardware fake;
  RecorderOptions options;
  Console console{"test"};
  std::unique_ptr<Recorder> recorder;

 private:
  Result<std::unique_ptr<Recorder>> try_to_open(const std::string& events) {
    recorder.reset();
    options.events.requests.clear();
    if (!events.empty()) options.events.requests = {{events}};
    return Recorder::open(options, console);
  }
};

class RecordingOn : public ::testing::TestWithParam<Hardware> {
 protected:
  size_t core_types() const { return GetParam().has_core_types() ? 2 : 1; }
  bool is_new() const { return GetParam().release == Hardware::kNew; }
  void expect_one_sampler_on_each_cpu() const {
    for (int cpu = 0; cpu < FakeHardware::kCpus; ++cpu) EXPECT_EQ(rig_.samplers_on(cpu), 1) << "CPU " << cpu;
  }

  Rig rig_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Each, RecordingOn, ::testing::ValuesIn(testing::all_hardware()),
                         ::testing::PrintToStringParamName());

TEST_P(RecordingOn, CyclesAreSampledOnceOnEveryCpu) {
  for (const char* events : {"", "cycles", "cycles:u"}) {
    const auto& opened = rig_.open(events);
    ASSERT_EQ(opened.size(), core_types());
    for (const perfdata::Event& event : opened) EXPECT_EQ(event.attr.type, PERF_TYPE_HARDWARE);
    expect_one_sampler_on_each_cpu();
  }
}

TEST_P(RecordingOn, TheMostPreciseEventGivesUpOnlyWhatItMust) {
  const perf_event_attr attr = rig_.open("cycles:P").at(0).attr;
  EXPECT_EQ(attr.precise_ip, GetParam().cpu == Cpu::kAmd ? 2 : 3);
  EXPECT_EQ(attr.exclude_guest, GetParam().cpu != Cpu::kAmd);
  EXPECT_TRUE(attr.build_id);
  EXPECT_EQ((attr.read_format & PERF_FORMAT_LOST) != 0, is_new());
  EXPECT_EQ(rig_.concessions(), "");
}

TEST_P(RecordingOn, AGroupIsMadeForEachTypeOfCore) {
  EXPECT_EQ(rig_.open("{cycles,instructions}").size(), 2 * core_types());
  EXPECT_EQ(rig_.recorder->metadata().groups.size(), core_types());
  for (int cpu = 0; cpu < FakeHardware::kCpus; ++cpu) EXPECT_EQ(rig_.samplers_on(cpu), 2);
}

TEST_P(RecordingOn, TheLeaderSamplesForItsGroup) {
  const perf_event_attr leader = rig_.open("{cycles,instructions}:S").at(0).attr;
  EXPECT_TRUE(leader.sample_type & PERF_SAMPLE_READ);
  EXPECT_TRUE(leader.read_format & PERF_FORMAT_GROUP);
  expect_one_sampler_on_each_cpu();
  EXPECT_EQ(leader.inherit, is_new());
  EXPECT_EQ(contains(rig_.concessions(), "cannot follow new threads"), !is_new());
}

TEST_P(RecordingOn, AGroupThatIsTooLargeIsSplitOnlyIfItIsWeak) {
  const std::string group = "{cycles,instructions,branches,branch-misses,cache-misses}";
  EXPECT_TRUE(contains(rig_.refusal(group), "add :W"));
  rig_.open(group + ":W");
  for (int cpu = 0; cpu < FakeHardware::kCpus; ++cpu) EXPECT_EQ(rig_.samplers_on(cpu), 5);
  EXPECT_TRUE(rig_.recorder->metadata().groups.empty());
}

TEST_P(RecordingOn, BootTimeIsRefusedWithItsReasonOrGivesWayToTheMonotonicClock) {
  rig_.options.sampling.clock = CLOCK_BOOTTIME;
  EXPECT_TRUE(contains(rig_.refusal("cycles"), "are for software events only\nuse -k monotonic"));
  EXPECT_EQ(rig_.open("cpu-clock").at(0).attr.clockid, CLOCK_BOOTTIME);
  rig_.options.may_change_clock = true;
  EXPECT_EQ(rig_.open("cycles").at(0).attr.clockid, CLOCK_MONOTONIC);
}

TEST_P(RecordingOn, BranchesAreRecordedOrTheCpuIsBlamed) {
  rig_.options.sampling.branch_filter = must(capture::parse_branch_filter("any_call,u"));
  EXPECT_TRUE(contains(rig_.refusal("cpu-clock"), "cannot record those branches"));
  if (GetParam().cpu == Cpu::kArmBigLittle) {
    EXPECT_TRUE(contains(rig_.refusal("cycles"), "cannot record those branches"));
    return;
  }
  for (const perfdata::Event& event : rig_.open("cycles")) {
    EXPECT_TRUE(event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
    EXPECT_EQ(event.attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER);
  }
  EXPECT_TRUE(rig_.recorder->metadata().other_features.contains(perfdata::kFeatureBranchStack));
}

TEST_P(RecordingOn, OnlyIntelKeepsCallStacks) {
  rig_.options.stacks = Stacks::kBranchStack;
  if (GetParam().cpu == Cpu::kAmd || GetParam().cpu == Cpu::kArmBigLittle) {
    EXPECT_TRUE(contains(rig_.refusal("cycles"), "-g gives stacks without"));
    return;
  }
  EXPECT_TRUE(rig_.open("cycles").at(0).attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
  EXPECT_FALSE(rig_.recorder->metadata().other_features.contains(perfdata::kFeatureBranchStack));
}

TEST(Recording, OnAmdSaysWhenAnEventCannotBePrecise) {
  Rig rig({Cpu::kAmd});
  for (const char* event : {"instructions:P", "cycles:uP"}) {
    EXPECT_EQ(rig.open(event).at(0).attr.precise_ip, 0);
    EXPECT_TRUE(contains(rig.concessions(), "cannot be precise here"));
  }
  EXPECT_TRUE(contains(rig.refusal("cycles:ppp"), "use fewer p's"));
}

TEST(Recording, OnAVeryOldKernelKeepsPrecisionAndWeights) {
  Rig rig({Cpu::kIntelServer, {5, 4}});
  rig.options.sampling.more_fields = PERF_SAMPLE_WEIGHT_STRUCT;
  rig.options.sampling.addresses = true;
  rig.options.stacks = Stacks::kBranchStack;
  const perf_event_attr attr = rig.open("cycles:P").at(0).attr;
  EXPECT_EQ(attr.precise_ip, 3);
  EXPECT_EQ(attr.sample_type & (PERF_SAMPLE_WEIGHT_TYPE), PERF_SAMPLE_WEIGHT);
  EXPECT_TRUE(attr.sample_type & PERF_SAMPLE_DATA_SRC);
  EXPECT_FALSE(attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
  EXPECT_FALSE(attr.build_id);
  EXPECT_TRUE(attr.ksymbol);
}

TEST(Recording, OfTopdownEventsIsSampledByAnotherOfTheirGroup) {
  Rig rig({Cpu::kIntelServer});
  const auto& events = rig.open("{cycles,topdown-retiring}:S");
  ASSERT_EQ(events.size(), 3);
  EXPECT_EQ(events[0].name, "slots");
  EXPECT_EQ(events[0].attr.sample_period, 0);
  EXPECT_NE(events[1].attr.sample_period, 0);
  EXPECT_EQ(events[2].attr.sample_period, 0);
}

TEST(Recording, OfAnUncoreEventPointsToStat) {
  Rig rig({Cpu::kIntelServer});
  EXPECT_TRUE(contains(rig.refusal("uncore_imc_0/cas_count_read/"), "try 'sonde stat'"));
}

TEST(Recording, WithoutCountersTakesTheClockForCyclesButNotForOtherEvents) {
  Rig rig({Cpu::kIntelServer});
  rig.fake.refusal = [](const perf_event_attr& attr) { return attr.type == PERF_TYPE_HARDWARE ? ENOENT : 0; };
  EXPECT_EQ(rig.open("cycles:u").at(0).name, "cpu-clock:u");
  EXPECT_TRUE(contains(rig.refusal("instructions"), "no counter for 'instructions'"));
}

}  // namespace
}  // namespace sonde::record
