#include "sonde/perfetto/system_packets.h"

#include <unistd.h>

#include "sonde/perfetto/process_source.h"
#include "test_support.h"
#include "wire.h"

namespace sonde::perfetto {
namespace {

struct FakeMachine : ::testing::Test {
  FakeMachine() { root.write("sys/devices/system/cpu/present", "0-1\n"); }
  std::string poll(SysStatsConfig::Poll which) const {
    return wire::show(sys_stats_packet(config, which, root.path()), {1, 7});
  }

  testing::TempDir root;
  SysStatsConfig config;
};

TEST_F(FakeMachine, CountersGoByPerfettosNumbers) {
  root.write("proc/meminfo", "MemTotal:  1000 kB\nNovel:  1 kB\nCached:  30 kB\n");
  root.write("proc/vmstat", "nr_free_pages 5\npgfault 77\n");
  EXPECT_EQ(poll(SysStatsConfig::kMeminfo), "1={1=1 2=1000} 1={1=5 2=30}");
  config.vmstat = {49};
  EXPECT_EQ(poll(SysStatsConfig::kVmstat), "2={1=49 2=77}");
}

TEST_F(FakeMachine, Stat) {
  root.write("proc/stat", "cpu 9 9 9\ncpu1 1 2 3 4 5 6 7 8 9 10\nintr 12 0 12\nprocesses 40\nsoftirq 3 3 0\n");
  config.stat = {SysStatsConfig::kIrqCounts, SysStatsConfig::kSoftirqCounts, SysStatsConfig::kForkCount};
  EXPECT_EQ(poll(SysStatsConfig::kStat), "5=12 6={1=1 2=12} 4=40 7=3 8={1=0 2=3}");
  config.stat = {SysStatsConfig::kCpuTimes};
  std::string times = "3={1=1";
  for (uint64_t ticks = 1; ticks <= 8; ++ticks)
    times += fmt::format(" {}={}", ticks + 1, ticks * kNanosPerSecond / ::sysconf(_SC_CLK_TCK));
  EXPECT_EQ(poll(SysStatsConfig::kStat), times + '}');
}

TEST_F(FakeMachine, DisksOfOldAndNewKernels) {
  root.write("proc/diskstats",
             "8 0 old 3 4 5 6 7 8 9 10 11 12 13\n8 1 new 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19\n");
  EXPECT_EQ(poll(SysStatsConfig::kDiskstat),
            "13={1='old' 2=5 3=6 4=9 5=10} 13={1='new' 2=5 3=6 4=9 5=10 6=16 7=17 8=18 9=19}");
}

TEST_F(FakeMachine, MemoryZonesAndPressure) {
  root.write("proc/buddyinfo", "Node 0, zone   Normal   7   8\n");
  root.write("proc/pressure/io", "some avg10=0.00 total=2\nfull avg10=0.00 total=1\n");
  EXPECT_EQ(poll(SysStatsConfig::kBuddyinfo), "12={1='0' 2='Normal' 3=7 3=8}");
  EXPECT_EQ(poll(SysStatsConfig::kPsi), "14={1=3 2=2000} 14={1=4 2=1000}");
}

TEST_F(FakeMachine, Devices) {
  root.write("sys/class/devfreq/gpu/cur_freq", "500\n");
  root.write("sys/class/thermal/cooling_device0/type", "fan\n");
  root.write("sys/class/thermal/thermal_zone0/temp", "42500\n");
  root.write("sys/class/thermal/thermal_zone0/type", "soc\n");
  EXPECT_EQ(poll(SysStatsConfig::kDevfreq), "10={1='gpu' 2=500}");
  EXPECT_EQ(poll(SysStatsConfig::kThermal), "15={1='thermal_zone0' 2=42 3='soc'}");
}

TEST_F(FakeMachine, EveryCpuHasItsPlace) {
  const std::string second = "sys/devices/system/cpu/cpu1/";
  root.write(second + "cpufreq/scaling_cur_freq", "900\n");
  root.write(second + "cpufreq/scaling_available_frequencies", "300 900 \n");
  root.write(second + "cpu_capacity", "1024\n");
  root.write(second + "cpuidle/state0/name", "WFI\n");
  root.write(second + "cpuidle/state0/time", "11\n");
  root.write("proc/cpuinfo", "processor\t: 0\nmodel name\t: Chip\n");
  EXPECT_EQ(poll(SysStatsConfig::kCpufreq), "11=0 11=900");
  EXPECT_EQ(poll(SysStatsConfig::kCpuidle), "16={1=0} 16={1=1 2={1='WFI' 2=11}}");
  EXPECT_EQ(wire::show(cpu_info_packet(root.path()), {1, 67, 1}), "1='Chip' | 1='Chip' 2=300 2=900 3=1024");
}

TEST_F(FakeMachine, AnAbsentFileAddsNothing) { EXPECT_EQ(poll(SysStatsConfig::kPsi), ""); }

TEST(SystemPackets, FtraceStats) {
  const std::string packet = ftrace_stats_packet(proto::kEndOfTrace, {{1, 2, 3, 4, 5, 6}}, {"a/b"}, {"c/d"});
  EXPECT_EQ(wire::show(packet, {1, 34}), "1=2 2={1=1 2=2 3=3 4=4 8=5 9=6} 6='a/b' 7='c/d'");
}

TEST(SystemPackets, DescribeThisMachine) {
  const std::string info = system_info_packet("sonde 9");
  EXPECT_EQ(wire::all(info, {1, 45, 1, 1}).at(0), "Linux");
  EXPECT_EQ(wire::all(info, {1, 45, 4}).at(0), "sonde 9");
  std::string clocks;
  for (const std::string& clock : wire::all(clock_snapshot_packet(), {1, 6, 1}))
    clocks += wire::show(clock).substr(0, 4);
  EXPECT_EQ(clocks, "1=6 1=1 1=2 1=3 1=4 1=5 ");
}

TEST(ProcessSource, DescribesATaskOnceAnEventMentionsIt) {
  std::string file;
  TraceStore store({.buffers = {{}}}, [&](std::string_view chunk) {
    file += chunk;
    return Status();
  });
  ProcessSource source({}, store, std::nullopt);
  const timeline::EventType type{"any"};
  for (const uint64_t time : {5, 6}) {
    source.observe({.time = time, .tid = ::getpid(), .type = &type});
    source.describe_noticed();
  }
  store.drain();
  const std::string process = wire::show(file, {1, 2, 1});
  EXPECT_TRUE(process.starts_with(fmt::format("1={} 2={} 3='", ::getpid(), ::getppid()))) << process;
  EXPECT_TRUE(process.ends_with(fmt::format("' 5={}", ::getuid()))) << process;
  EXPECT_EQ(wire::show(file, {1, 2, 2}), fmt::format("1={0} 3={0}", ::getpid()));
}

}  // namespace
}  // namespace sonde::perfetto
