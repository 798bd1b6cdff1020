#include <linux/hw_breakpoint.h>

#include "sonde/capture/event.h"
#include "test_support.h"

namespace sonde::capture {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

class EventParsing : public ::testing::Test {
 protected:
  EventParsing() {
    sources_ = {tree_.path() + "/pmus", [this] { return Result<std::string>(tree_.path() + "/tracing"); }, false};
    tree_.write("tracing/events/sched/sched_switch/id", "300\n");
    tree_.write("tracing/events/sched/sched_wakeup/id", "301\n");
    tree_.write("tracing/events/sched/enable", "0\n");
    tree_.write("tracing/events/irq/softirq_entry/id", "90\n");
  }

  void add_core(const std::string& name, int type, const std::string& cpus = "") {
    tree_.write("pmus/" + name + "/type", std::to_string(type) + "\n");
    tree_.write("pmus/" + name + "/format/event", "config:0-7,32-35\n");
    tree_.write("pmus/" + name + "/format/umask", "config:8-15\n");
    tree_.write("pmus/" + name + "/format/edge", "config:18\n");
    tree_.write("pmus/" + name + "/format/ldlat", "config1:0-15\n");
    tree_.write("pmus/" + name + "/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    if (!cpus.empty()) tree_.write("pmus/" + name + "/cpus", cpus + "\n");
  }
  std::vector<Event> parse(std::string_view text) { return must(parse_events(text, sources_)); }
  std::string refusal(std::string_view text) { return failure(parse_events(text, sources_)); }
  std::vector<std::string> names(std::string_view text) {
    std::vector<std::string> all;
    for (const Event& event : parse(text)) all.push_back((event.follows_leader ? "+" : "") + event.name);
    return all;
  }

  testing::TempDir tree_;
  EventSources sources_;
};

using Names = std::vector<std::string>;

TEST_F(EventParsing, GenericNames) {
  const std::vector<Event> events = parse("cs,cycles,LLC-store-misses,r1a8");
  EXPECT_TRUE(events[0].is_software(PERF_COUNT_SW_CONTEXT_SWITCHES));
  EXPECT_EQ(events[1].attr.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(events[2].attr.type, PERF_TYPE_HW_CACHE);
  EXPECT_EQ(events[2].attr.config, 0x10102);
  EXPECT_EQ(events[3].attr.type, PERF_TYPE_RAW);
  EXPECT_EQ(events[3].attr.config, 0x1a8);
}

TEST_F(EventParsing, Modifiers) {
  const std::vector<Event> events = parse("cycles:upp,cycles:k,cycles");
  EXPECT_EQ(events[0].name, "cycles:upp");
  EXPECT_TRUE(events[0].attr.exclude_kernel && !events[0].attr.exclude_user && events[0].attr.precise_ip == 2);
  EXPECT_TRUE(events[1].attr.exclude_user && !events[1].attr.exclude_kernel);
  EXPECT_FALSE(events[2].levels_chosen || events[2].attr.exclude_user || events[2].attr.exclude_kernel);
  EXPECT_TRUE(contains(refusal("cycles:pppp"), "ppp"));
  EXPECT_TRUE(contains(refusal("cycles:X"), "no event modifier 'X'"));
  EXPECT_TRUE(contains(refusal("cycles:x"), "no event modifier 'x'"));
}

TEST_F(EventParsing, PmuFieldsMayBeSplit) {
  add_core("cpu", 4);
  const Event event = parse("cpu/event=0x1c2,umask=3,edge,period=1000/u")[0];
  EXPECT_EQ(event.attr.type, 4);
  EXPECT_EQ(event.attr.config, 0x1000403c2);
  EXPECT_EQ(event.attr.sample_period, 1000);
  EXPECT_TRUE(event.attr.exclude_kernel);
}

TEST_F(EventParsing, NamedPmuEventsCanBeOverridden) {
  add_core("cpu", 4);
  const std::vector<Event> events = parse("cpu/mem-loads,ldlat=30,name=slow/,mem-loads");
  EXPECT_EQ(events[0].name, "slow");
  EXPECT_EQ(events[0].attr.config, 0x1cd);
  EXPECT_EQ(events[0].attr.config1, 30);
  EXPECT_EQ(events[1].name, "mem-loads");
  EXPECT_EQ(events[1].attr.config1, 3);
}

TEST_F(EventParsing, BadTermsAreExplained) {
  add_core("cpu", 4);
  EXPECT_TRUE(contains(refusal("cpu/umask=0x100/"), "greatest value is 0xff"));
  EXPECT_TRUE(contains(refusal("cpu/umsk=1/"), "'umask'"));
  EXPECT_TRUE(contains(refusal("cpu/event=x/"), "not a number"));
  EXPECT_TRUE(contains(refusal("cpu/event=1"), "closing '/'"));
  EXPECT_TRUE(contains(refusal("cpv/event=1/"), "'cpu'"));
}

TEST_F(EventParsing, UncorePmusShareAName) {
  for (const std::string name : {"uncore_imc_0", "uncore_imc_1"}) {
    tree_.write("pmus/" + name + "/type", name.ends_with('0') ? "20" : "21");
    tree_.write("pmus/" + name + "/cpumask", "0,28");
    tree_.write("pmus/" + name + "/events/reads", "config=0x304");
    tree_.write("pmus/" + name + "/events/reads.scale", "6.103515625e-5");
    tree_.write("pmus/" + name + "/events/reads.unit", "MiB");
  }
  const std::vector<Event> events = parse("imc/reads/");
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[1].attr.type, 21);
  EXPECT_EQ(events[1].cpus, (std::vector<int>{0, 28}));
  EXPECT_TRUE(events[1].per_cpu_only);
  EXPECT_EQ(events[1].unit, "MiB");
  EXPECT_EQ(events[1].scale, 1.0 / 16384);
  EXPECT_EQ(must(list_events(EventKind::kPmu, sources_)).size(), 2);
}

TEST_F(EventParsing, HybridCpusGetAnEventPerCoreType) {
  add_core("cpu_atom", 10, "4-7");
  add_core("cpu_core", 4, "0-3");
  const std::vector<Event> events = parse("instructions:u,r3c");
  ASSERT_EQ(events.size(), 4);
  EXPECT_EQ(events[0].name, "cpu_core/instructions/u");
  EXPECT_EQ(events[1].attr.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(events[1].attr.config, uint64_t{10} << 32 | PERF_COUNT_HW_INSTRUCTIONS);
  EXPECT_EQ(events[1].cpus, (std::vector<int>{4, 5, 6, 7}));
  EXPECT_EQ(events[3].attr.type, 10);
  EXPECT_EQ(events[3].attr.config, 0x3c);
  EXPECT_EQ(parse("cpu_atom/cycles/")[0].attr.config, uint64_t{10} << 32);
  EXPECT_EQ(names("{cycles,branches}"),
            (Names{"cpu_core/cycles/", "+cpu_core/branches/", "cpu_atom/cycles/", "+cpu_atom/branches/"}));
  EXPECT_EQ(names("cpu-clock"), Names{"cpu-clock"});
}

TEST_F(EventParsing, Groups) {
  EXPECT_EQ(names("{cycles,faults/period=2,name=f/},cs"), (Names{"cycles", "+f", "cs"}));
  const std::vector<Event> events = parse("{cycles:k,instructions}:u");
  EXPECT_FALSE(events[0].attr.exclude_user || events[0].attr.exclude_kernel);
  EXPECT_TRUE(events[1].attr.exclude_kernel);
  for (const char* broken : {"{cs", "cs}", "{{cs}}", "{}", "{cs}x", "cs,,cs", ""})
    EXPECT_FALSE(parse_events(broken, sources_)) << broken;
}

TEST_F(EventParsing, Tracepoints) {
  EXPECT_EQ(names("sched:*"), (Names{"sched:sched_switch", "sched:sched_wakeup"}));
  EXPECT_EQ(names("*:*_entry:k"), Names{"irq:softirq_entry:k"});
  EXPECT_EQ(parse("sched:sched_wakeup")[0].attr.config, 301);
  EXPECT_TRUE(contains(refusal("sched:sched_swich"), "'sched:sched_switch'"));
}

TEST_F(EventParsing, Breakpoints) {
  const std::vector<Event> events = parse("mem:0x1000/8:w:u,cs");
  EXPECT_EQ(events[0].attr.bp_addr, 0x1000);
  EXPECT_EQ(events[0].attr.bp_len, 8);
  EXPECT_EQ(events[0].attr.bp_type, HW_BREAKPOINT_W);
  EXPECT_TRUE(events[0].attr.exclude_kernel);
  EXPECT_EQ(events[1].name, "cs");
}

}  // namespace
}  // namespace sonde::capture
