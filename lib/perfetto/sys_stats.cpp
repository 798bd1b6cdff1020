// linux.sys_stats: each poll reads one file, or one kind of device, into one packet.
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "counter_names.h"
#include "sonde/perfetto/packet.h"
#include "sonde/perfetto/system_packets.h"
#include "sonde/timeline/capture.h"
#include "system_files.h"

namespace sonde::perfetto {
namespace {

bool is_chosen(const std::vector<uint32_t>& chosen, uint32_t counter) {
  return chosen.empty() || std::find(chosen.begin(), chosen.end(), counter) != chosen.end();
}

class SysStatsPoller {
 public:
  SysStatsPoller(const SysStatsConfig& config, SystemFiles files, Builder<proto::SysStats>& stats)
      : config_(config), files_(std::move(files)), stats_(stats) {}

  void add(SysStatsConfig::Poll poll) {
    switch (poll) {
      case SysStatsConfig::kMeminfo:
        add_named_counters(Field::kMeminfo, "/proc/meminfo", kMeminfoKernelNames, config_.meminfo);
        break;
      case SysStatsConfig::kVmstat:
        add_named_counters(Field::kVmstat, "/proc/vmstat", kVmstatNames, config_.vmstat);
        break;
      case SysStatsConfig::kStat:
        for_each_line("/proc/stat", [this](const Words& words) { add_stat_line(words); });
        break;
      case SysStatsConfig::kBuddyinfo:
        for_each_line("/proc/buddyinfo", [this](const Words& words) { add_zone(words); });
        break;
      case SysStatsConfig::kDiskstat:
        for_each_line("/proc/diskstats", [this](const Words& words) { add_disk(words); });
        break;
      case SysStatsConfig::kPsi:
        add_pressure("/proc/pressure/cpu", proto::kCpuSome, proto::kCpuFull);
        add_pressure("/proc/pressure/io", proto::kIoSome, proto::kIoFull);
        add_pressure("/proc/pressure/memory", proto::kMemorySome, proto::kMemoryFull);
        break;
      case SysStatsConfig::kDevfreq:
        add_device_frequencies();
        break;
      case SysStatsConfig::kThermal:
        add_temperatures();
        break;
      case SysStatsConfig::kCpufreq:
        for (const int cpu : files_.present_cpus())
          stats_.add_uint64(Field::kCpufreqKhz,
                            files_.number(SystemFiles::cpu_folder(cpu) + "cpufreq/scaling_cur_freq"));
        break;
      case SysStatsConfig::kCpuidle:
        for (const int cpu : files_.present_cpus()) add_idle_times(cpu);
        break;
    }
  }

 private:
  using Field = proto::SysStats;
  using Words = std::vector<std::string_view>;

  // Of at least two words.
  template <typename Visit>
  void for_each_line(const std::string& path, const Visit& visit) const {
    const std::string text = files_.text(path);
    for (const std::string_view line : split(text, '\n'))
      if (const Words words = split(line, ' '); words.size() >= 2) visit(words);
  }

  void add_counter(Field field, uint64_t key, std::string_view value) {
    Builder<proto::KeyAndValue> entry(stats_, field);
    entry.add_uint64(proto::KeyAndValue::kKey, key);
    entry.add_uint64(proto::KeyAndValue::kValue, number_or_zero(value));
  }

  void add_named_counters(Field field, const std::string& path, std::string_view names,
                          const std::vector<uint32_t>& chosen) {
    const Words known = split(names, ' ');
    for_each_line(path, [&](const Words& words) {
      const std::string_view name = words[0].substr(0, words[0].find(':'));
      const auto key = static_cast<uint32_t>(std::find(known.begin(), known.end(), name) - known.begin());
      if (key < known.size() && is_chosen(chosen, key)) add_counter(field, key, words[1]);
    });
  }

  // "intr TOTAL COUNT...", with a count for each number from 0.
  void add_interrupt_counts(Field total, Field each, const Words& words) {
    constexpr size_t kFirstCount = 2;
    stats_.add_uint64(total, number_or_zero(words[1]));
    for (size_t i = kFirstCount; i < words.size(); ++i)
      if (words[i] != "0") add_counter(each, i - kFirstCount, words[i]);
  }

  // "cpu3 TICKS..."
  void add_cpu_times(const Words& words) {
    using Time = proto::CpuTimes;
    constexpr Time kColumns[] = {Time::kUser,   Time::kUserNice, Time::kSystem,  Time::kIdle,
                                 Time::kIoWait, Time::kIrq,      Time::kSoftirq, Time::kSteal};
    const uint64_t nanos_per_tick = kNanosPerSecond / ::sysconf(_SC_CLK_TCK);
    Builder<Time> times(stats_, Field::kCpuTimes);
    times.add_uint64(Time::kCpu, number_or_zero(words[0].substr(std::string_view("cpu").size())));
    for (size_t i = 0; i < std::size(kColumns) && i + 1 < words.size(); ++i)
      times.add_uint64(kColumns[i], number_or_zero(words[i + 1]) * nanos_per_tick);
  }

  void add_stat_line(const Words& words) {
    const std::string_view name = words[0];
    if (name == "intr" && is_chosen(config_.stat, SysStatsConfig::kIrqCounts))
      add_interrupt_counts(Field::kIrqTotal, Field::kIrqs, words);
    if (name == "softirq" && is_chosen(config_.stat, SysStatsConfig::kSoftirqCounts))
      add_interrupt_counts(Field::kSoftirqTotal, Field::kSoftirqs, words);
    if (name == "processes" && is_chosen(config_.stat, SysStatsConfig::kForkCount))
      stats_.add_uint64(Field::kForks, number_or_zero(words[1]));
    if (name.starts_with("cpu") && name != "cpu" && is_chosen(config_.stat, SysStatsConfig::kCpuTimes))
      add_cpu_times(words);
  }

  // "Node 0, zone Normal COUNT..."
  void add_zone(const Words& words) {
    constexpr size_t kNode = 1, kZone = 3, kFirstCount = 4;
    if (words.size() < kFirstCount) return;
    Builder<proto::BuddyInfo> zone(stats_, Field::kBuddyInfo);
    add_text(zone, proto::BuddyInfo::kNode, words[kNode].substr(0, words[kNode].find(',')));
    add_text(zone, proto::BuddyInfo::kZone, words[kZone]);
    for (size_t i = kFirstCount; i < words.size(); ++i)
      zone.add_uint64(proto::BuddyInfo::kPagesByOrder, number_or_zero(words[i]));
  }

  void add_disk(const Words& words) {
    using Disk = proto::DiskStat;
    constexpr size_t kNameColumn = 2;
    constexpr size_t kColumnsOfOldKernels = 14;
    constexpr std::pair<Disk, size_t> kColumns[] = {
        {Disk::kReadSectors, 5},     {Disk::kReadMillis, 6},     {Disk::kWriteSectors, 9}, {Disk::kWriteMillis, 10},
        {Disk::kDiscardSectors, 16}, {Disk::kDiscardMillis, 17}, {Disk::kFlushCount, 18},  {Disk::kFlushMillis, 19}};
    if (words.size() < kColumnsOfOldKernels) return;
    Builder<Disk> disk(stats_, Field::kDiskStat);
    add_text(disk, Disk::kDevice, words[kNameColumn]);
    for (const auto& [field, column] : kColumns)
      if (column < words.size()) disk.add_uint64(field, number_or_zero(words[column]));
  }

  // "some avg10=0.00 ... total=MICROSECONDS"
  void add_pressure(const std::string& path, proto::PressureResource some, proto::PressureResource full) {
    for_each_line(path, [&](const Words& words) {
      const std::string_view total = words.back().substr(words.back().find('=') + 1);
      Builder<proto::PressureSample> sample(stats_, Field::kPressure);
      sample.add_uint32(proto::PressureSample::kResource, words[0] == "full" ? full : some);
      sample.add_uint64(proto::PressureSample::kTotalNanos, number_or_zero(total) * kNanosPerMicro);
    });
  }

  void add_device_frequencies() {
    const std::string folder = "/sys/class/devfreq/";
    for (const std::string& name : files_.names_in(folder)) {
      const auto frequency = parse_integer<uint64_t>(files_.text(folder + name + "/cur_freq"));
      if (!frequency) continue;
      Builder<proto::KeyAndValue> entry(stats_, Field::kDevfreq);
      add_text(entry, proto::KeyAndValue::kKey, name);
      entry.add_uint64(proto::KeyAndValue::kValue, *frequency);
    }
  }

  void add_temperatures() {
    constexpr uint64_t kMillidegreesPerDegree = 1000;
    const std::string folder = "/sys/class/thermal/";
    for (const std::string& name : files_.names_in(folder)) {
      const auto millidegrees = parse_integer<uint64_t>(files_.text(folder + name + "/temp"));
      if (!millidegrees) continue;
      Builder<proto::ThermalZone> zone(stats_, Field::kThermalZone);
      add_text(zone, proto::ThermalZone::kName, name);
      zone.add_uint64(proto::ThermalZone::kTemperature, *millidegrees / kMillidegreesPerDegree);
      add_text(zone, proto::ThermalZone::kType, files_.text(folder + name + "/type"));
    }
  }

  void add_idle_times(int cpu) {
    const std::string folder = SystemFiles::cpu_folder(cpu) + "cpuidle/";
    Builder<proto::CpuIdle> of_cpu(stats_, Field::kCpuIdle);
    of_cpu.add_uint32(proto::CpuIdle::kCpu, cpu);
    for (const std::string& state : files_.names_in(folder)) {
      if (!state.starts_with("state")) continue;
      Builder<proto::KeyAndValue> entry(of_cpu, proto::CpuIdle::kStates);
      add_text(entry, proto::KeyAndValue::kKey, files_.text(folder + state + "/name"));
      entry.add_uint64(proto::KeyAndValue::kValue, files_.number(folder + state + "/time"));
    }
  }

  const SysStatsConfig& config_;
  SystemFiles files_;
  Builder<proto::SysStats>& stats_;
};

}  // namespace

std::string sys_stats_packet(const SysStatsConfig& config, SysStatsConfig::Poll poll, const std::string& root) {
  return single_packet<proto::SysStats>(timeline::boot_nanos(), proto::TracePacket::kSysStats,
                                        [&](auto& stats) { SysStatsPoller(config, {root}, stats).add(poll); });
}

}  // namespace sonde::perfetto
