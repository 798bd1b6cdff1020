// Counting on machines with hardware counters.
#include "fake_hardware.h"
#include "sonde/stat/count_session.h"

namespace sonde::counting {
namespace {

using testing::Cpu;
using testing::FakeHardware;
using testing::Hardware;
using testing::must;
using Lines = std::vector<std::string>;

// The task runs for 100 ns on each CPU, and each CPU for as long. Every event happens once in a nanosecond.
class Counter {
 public:
  explicit Counter(Hardware hardware) : fake(hardware) {
    options.kernel = fake.kernel();
    options.sources = fake.sources();
    fake.reading = [this](const FakeHardware::Event& event) {
      constexpr uint64_t kStay = 100;
      uint64_t running = 0;
      for (int cpu = 0; cpu < FakeHardware::kCpus; ++cpu) running += fake.counts_on(event, cpu) ? kStay : 0;
      const uint64_t enabled = event.place.task == capture::kAnyTask ? kStay : FakeHardware::kCpus * kStay;
      if (event.attr.type != PERF_TYPE_SOFTWARE) running /= sharers;
      return std::vector<uint64_t>{running, enabled, running};
    };
  }

  // "PLACE EVENT=COUNT"
  Lines count(const std::string& events) {
    options.events.requests = {{events}};
    CountSession session(options, {"true"}, console_, must(RunLoop::create()), {});
    must(session.run({}));
    Lines lines;
    for (const Count& count : session.table().counts) {
      const std::string value = count.counted() ? fmt::format("{:.0f}", count.value.mean()) : "none";
      lines.emplace_back(trim(fmt::format("{} {}={}", count.place, count.event, value)));
    }
    return lines;
  }

  Lines count_by(Aggregation aggregation, const std::string& events = "faults") {
    options.target.all_cpus = true;
    options.rows.aggregation = aggregation;
    return count(events);
  }

  FakeHardware fake;
  CountOptions options;
  uint64_t sharers = 1;  // of each hardware counter

 private:
  Console console_{"test"};
};

class CountingOn : public ::testing::TestWithParam<Hardware> {
 protected:
  CountingOn() { counter_.options.rows.merges_core_types = true; }
  Counter counter_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Each, CountingOn, ::testing::ValuesIn(testing::all_hardware()),
                         ::testing::PrintToStringParamName());

TEST_P(CountingOn, ATasksCountIsWholeWhereverItRuns) {
  EXPECT_EQ(counter_.count("cycles,faults"), (Lines{"cycles=400", "faults=400"}));
  EXPECT_EQ(counter_.count("{cycles,instructions}"), (Lines{"cycles=400", "instructions=400"}));
  counter_.sharers = 2;
  EXPECT_EQ(counter_.count("cycles"), Lines{"cycles=400"});
}

TEST_P(CountingOn, TheSystemsCountIsWhole) {
  EXPECT_EQ(counter_.count_by(Aggregation::kGlobal, "cycles"), Lines{"cycles=400"});
}

TEST_P(CountingOn, ATaskOnSomeCpusIsScaledOnlyForTheTimeThatItSharedACounterThere) {
  counter_.options.target.target.cpus = {0, 3};
  counter_.options.target.target.tids = {::gettid()};
  EXPECT_EQ(counter_.count("cycles,faults"), (Lines{"cycles=200", "faults=200"}));
  counter_.sharers = 2;
  EXPECT_EQ(counter_.count("cycles"), Lines{"cycles=200"});
}

TEST_P(CountingOn, AWeakGroupCountsWhatAStrictOneCannot) {
  const std::string group = "{cycles,instructions,branches,branch-misses,cache-misses}";
  EXPECT_EQ(counter_.count(group).back(), "cache-misses=none");
  EXPECT_EQ(counter_.count(group + ":W").back(), "cache-misses=400");
}

TEST(Counting, TypesOfCoreHaveTheirOwnRowsUnlessOneIsChosen) {
  Counter counter({Cpu::kIntelHybrid});
  EXPECT_EQ(counter.count_by(Aggregation::kGlobal, "cycles"), (Lines{"cpu_core/cycles/=200", "cpu_atom/cycles/=200"}));
  counter.options.sources.core_type = "atom";
  EXPECT_EQ(counter.count("cycles"), Lines{"cpu_atom/cycles/=200"});
}

TEST(Counting, BoxesAddUpToOneRowAndCountOnceForEachSocket) {
  Counter counter({Cpu::kIntelServer});
  EXPECT_EQ(counter.count_by(Aggregation::kGlobal, "imc/cas_count_read/"), Lines{"imc/cas_count_read/=400"});
  EXPECT_EQ(counter.count_by(Aggregation::kSocket, "cas_count_read"),
            (Lines{"S0 cas_count_read=200", "S1 cas_count_read=200"}));
  counter.options.rows.keeps_boxes_apart = true;
  EXPECT_EQ(counter.count_by(Aggregation::kGlobal, "cas_count_read"),
            (Lines{"uncore_imc_0/cas_count_read/=200", "uncore_imc_1/cas_count_read/=200"}));
}

TEST(Counting, AVendorsUncoreEventKeepsToItsPmusCpus) {
  Counter counter({Cpu::kIntelServer});
  counter.options.sources.find_vendor_event = [](std::string_view name) {
    capture::Event event{std::string(name)};
    event.attr.type = FakeHardware::kFirstImcType;
    return event;
  };
  EXPECT_EQ(counter.count_by(Aggregation::kGlobal, "UNC_M_CAS_COUNT"), Lines{"UNC_M_CAS_COUNT=200"});
}

TEST(Counting, AGroupIsSplitByPmuEvenWhereTheirCpusAreTheSame) {
  Counter counter({Cpu::kIntelServer});
  Lines lines = counter.count_by(Aggregation::kGlobal, "{cas_count_read,imc/event=1/,cycles,faults}");
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (Lines{"cas_count_read=400", "cycles=400", "faults=400", "imc/event=1/=400"}));
}

TEST(Counting, TopdownEventsAreLedBySlots) {
  Counter counter({Cpu::kIntelServer});
  EXPECT_EQ(counter.count("topdown-retiring,faults,topdown-bad-spec"),
            (Lines{"slots=400", "topdown-retiring=400", "topdown-bad-spec=400", "faults=400"}));
  EXPECT_EQ(counter.count("{topdown-retiring,slots}"), (Lines{"slots=400", "topdown-retiring=400"}));
  Counter hybrid({Cpu::kIntelHybrid});
  EXPECT_EQ(hybrid.count_by(Aggregation::kGlobal, "topdown-retiring"),
            (Lines{"cpu_core/slots/=200", "topdown-retiring=200"}));
}

TEST(Counting, IsDividedByThePartsOfTheMachine) {
  Counter server({Cpu::kIntelServer});
  EXPECT_EQ(server.count_by(Aggregation::kCore), (Lines{"S0-D0-C0 faults=200", "S1-D0-C0 faults=200"}));
  EXPECT_EQ(server.count_by(Aggregation::kDie), (Lines{"S0-D0 faults=200", "S1-D0 faults=200"}));
  EXPECT_EQ(server.count_by(Aggregation::kNode), (Lines{"N0 faults=200", "N1 faults=200"}));
  Counter arm({Cpu::kArmBigLittle});
  EXPECT_EQ(arm.count_by(Aggregation::kCore).size(), FakeHardware::kCpus);
  EXPECT_EQ(arm.count_by(Aggregation::kCluster), (Lines{"S0-D0-CLS0 faults=200", "S0-D0-CLS1 faults=200"}));
  EXPECT_EQ(arm.count_by(Aggregation::kCache), Lines{"S0-D0-L3-ID0 faults=400"});
  arm.options.rows.cache_level = 2;
  EXPECT_EQ(arm.count_by(Aggregation::kCache), (Lines{"S0-D0-L2-ID0 faults=200", "S0-D0-L2-ID2 faults=200"}));
}

}  // namespace
}  // namespace sonde::counting
