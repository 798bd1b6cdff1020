#include "system_packets.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "counter_names.h"
#include "sonde/base/text.h"
#include "sonde/capture/description.h"
#include "sonde/capture/target.h"
#include "sonde/timeline/capture.h"
#include "sonde/timeline/perfetto_packet.h"

namespace sonde::perfetto {
namespace {

using timeline::add_text;
using timeline::Proto;
using Words = std::vector<std::string_view>;

// A file that this machine lacks gives no lines, and a number that it lacks gives 0.
template <typename Visit>
void for_each_line_of(const std::string& path, const Visit& visit) {
  const std::string text = read_file(path).value_or("");
  for (const std::string_view line : split(text, '\n'))
    if (const Words words = split(line, ' '); words.size() >= 2) visit(words);
}
uint64_t counter_value(std::string_view word) { return parse_integer<uint64_t>(word).value_or(0); }
std::string attribute(const std::string& path) { return read_trimmed(path).value_or(""); }
std::string cpu_folder(int cpu) { return fmt::format("/sys/devices/system/cpu/cpu{}/", cpu); }

bool is_chosen(const std::vector<uint32_t>& chosen, uint32_t counter) {
  return chosen.empty() || std::find(chosen.begin(), chosen.end(), counter) != chosen.end();
}

void add_named_counters(Proto& stats, uint32_t field, const std::string& path, std::string_view names,
                        const std::vector<uint32_t>& chosen) {
  const Words known = split(names, ' ');
  for_each_line_of(path, [&](const Words& words) {
    const auto key = static_cast<uint32_t>(
        std::find(known.begin(), known.end(), words[0].substr(0, words[0].find(':'))) - known.begin());
    if (key == known.size() || !is_chosen(chosen, key)) return;
    Proto entry(stats, field);
    entry.add_uint32(1, key);
    entry.add_uint64(2, counter_value(words[1]));
  });
}

void add_interrupt_counts(Proto& stats, uint32_t total_field, const Words& words) {
  stats.add_uint64(total_field, counter_value(words[1]));
  for (size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "0") continue;
    Proto entry(stats, total_field + 1);
    entry.add_uint64(1, i - 2);
    entry.add_uint64(2, counter_value(words[i]));
  }
}

void add_proc_stat(Proto& stats, const std::vector<uint32_t>& chosen) {
  const uint64_t tick = kNanosPerSecond / ::sysconf(_SC_CLK_TCK);
  for_each_line_of("/proc/stat", [&](const Words& words) {
    if (words[0] == "intr" && is_chosen(chosen, SysStatsConfig::kIrqCounts)) add_interrupt_counts(stats, 5, words);
    if (words[0] == "softirq" && is_chosen(chosen, SysStatsConfig::kSoftirqCounts))
      add_interrupt_counts(stats, 7, words);
    if (words[0] == "processes" && is_chosen(chosen, SysStatsConfig::kForkCount))
      stats.add_uint64(4, counter_value(words[1]));
    if (!words[0].starts_with("cpu") || words[0] == "cpu" || !is_chosen(chosen, SysStatsConfig::kCpuTimes)) return;
    Proto times(stats, 3);
    times.add_uint64(1, counter_value(words[0].substr(3)));
    for (uint32_t column = 1; column <= 8 && column < words.size(); ++column)
      times.add_uint64(column + 1, counter_value(words[column]) * tick);
  });
}

void add_buddyinfo(Proto& stats) {
  for_each_line_of("/proc/buddyinfo", [&](const Words& words) {
    if (words.size() < 4) return;
    Proto zone(stats, 12);
    add_text(zone, 1, words[1].substr(0, words[1].find(',')));
    add_text(zone, 2, words[3]);
    for (size_t i = 4; i < words.size(); ++i) zone.add_uint64(3, counter_value(words[i]));
  });
}

void add_diskstats(Proto& stats) {
  for_each_line_of("/proc/diskstats", [&](const Words& words) {
    if (words.size() < 14) return;
    Proto disk(stats, 13);
    add_text(disk, 1, words[2]);
    // Sectors and milliseconds for reads, writes and discards, then the count and milliseconds of flushes.
    uint32_t field = 2;
    for (const size_t column : {5, 6, 9, 10, 16, 17, 18, 19})
      if (column < words.size()) disk.add_uint64(field++, counter_value(words[column]));
  });
}

void add_pressure(Proto& stats) {
  uint32_t some = 1;  // each resource's "full" is the next number
  for (const char* resource : {"cpu", "io", "memory"}) {
    for_each_line_of(fmt::format("/proc/pressure/{}", resource), [&](const Words& words) {
      Proto sample(stats, 14);
      sample.add_uint32(1, some + (words[0] == "full"));
      sample.add_uint64(2, counter_value(words.back().substr(words.back().find('=') + 1)) * 1000);
    });
    some += 2;
  }
}

void add_device_values(Proto& stats, bool thermal) {
  const std::string folder = thermal ? "/sys/class/thermal/" : "/sys/class/devfreq/";
  for (const std::string& name : list_directory(folder).value_or({})) {
    const auto value = parse_integer<uint64_t>(attribute(folder + name + (thermal ? "/temp" : "/cur_freq")));
    if (!value) continue;
    Proto entry(stats, thermal ? 15 : 10);
    add_text(entry, 1, name);
    entry.add_uint64(2, thermal ? *value / 1000 : *value);
    if (thermal) add_text(entry, 3, attribute(folder + name + "/type"));
  }
}

void add_idle_times(Proto& stats, int cpu) {
  const std::string folder = cpu_folder(cpu) + "cpuidle/";
  Proto of_cpu(stats, 16);
  of_cpu.add_uint32(1, cpu);
  for (const std::string& state : list_directory(folder).value_or({})) {
    if (!state.starts_with("state")) continue;
    Proto entry(of_cpu, 2);
    add_text(entry, 1, attribute(folder + state + "/name"));
    entry.add_uint64(2, counter_value(attribute(folder + state + "/time")));
  }
}

// Fills one message of one packet.
template <typename Fill>
std::string single_packet(uint32_t field, const Fill& fill) {
  std::string chunk;
  {
    timeline::Packet packet(chunk, timeline::boot_nanos());
    Proto message = packet.message(field);
    fill(message);
  }
  return chunk;
}

}  // namespace

std::string clock_snapshot_packet() {
  constexpr uint32_t kBootTime = 6;
  constexpr std::pair<uint32_t, int> kClocks[] = {{kBootTime, CLOCK_BOOTTIME}, {1, CLOCK_REALTIME},
                                                  {2, CLOCK_REALTIME_COARSE},  {3, CLOCK_MONOTONIC},
                                                  {4, CLOCK_MONOTONIC_COARSE}, {5, CLOCK_MONOTONIC_RAW}};
  std::vector<uint64_t> readings;
  readings.reserve(std::size(kClocks));
  for (const auto& [id, clock] : kClocks) readings.push_back(capture::clock_nanos(clock));
  return single_packet(timeline::packet::kClockSnapshot, [&](Proto& snapshot) {
    snapshot.add_uint32(2, kBootTime);
    for (size_t i = 0; i < readings.size(); ++i) {
      Proto clock(snapshot, 1);
      clock.add_uint32(1, kClocks[i].first);
      clock.add_uint64(2, readings[i]);
    }
  });
}

std::string system_info_packet(std::string_view producer) {
  return single_packet(timeline::packet::kSystemInfo, [&](Proto& info) {
    if (utsname system{}; ::uname(&system) == 0) {
      Proto name(info, 1);
      uint32_t field = 1;
      for (const char* part : {system.sysname, system.version, system.release, system.machine})
        add_text(name, field++, part);
    }
    add_text(info, 4, producer);
    info.add_uint32(6, ::getpagesize());
    info.add_uint64(8, ::sysconf(_SC_NPROCESSORS_CONF));
  });
}

std::string cpu_info_packet() {
  const std::string description = read_file("/proc/cpuinfo").value_or("");
  const std::string_view model = timeline::status_value(description, "model name\t");
  return single_packet(timeline::packet::kCpuInfo, [&](Proto& info) {
    for (const int number : capture::present_cpus().value_or({})) {
      Proto cpu(info, 1);
      add_text(cpu, 1, model.empty() ? "unknown" : model);
      const std::string frequencies = attribute(cpu_folder(number) + "cpufreq/scaling_available_frequencies");
      for (const std::string_view frequency : split(frequencies, ' ')) cpu.add_uint64(2, counter_value(frequency));
      if (const uint64_t capacity = counter_value(attribute(cpu_folder(number) + "cpu_capacity")))
        cpu.add_uint64(3, capacity);
    }
  });
}

std::string ftrace_stats_packet(bool at_end, const std::vector<tracefs::CpuStats>& cpus,
                                const std::vector<std::string>& unknown_events,
                                const std::vector<std::string>& failed_events) {
  return single_packet(timeline::packet::kFtraceStats, [&](Proto& stats) {
    stats.add_uint32(1, at_end ? 2 : 1);
    for (const tracefs::CpuStats& cpu : cpus) {
      Proto entry(stats, 2);
      entry.add_uint64(1, cpu.cpu);
      entry.add_uint64(2, cpu.entries);
      entry.add_uint64(3, cpu.overrun);
      entry.add_uint64(4, cpu.commit_overrun);
      entry.add_uint64(8, cpu.dropped);
      entry.add_uint64(9, cpu.read_events);
    }
    for (const std::string& event : unknown_events) stats.add_string(6, event);
    for (const std::string& event : failed_events) stats.add_string(7, event);
  });
}

std::string sys_stats_packet(const SysStatsConfig& config, SysStatsConfig::Poll poll) {
  return single_packet(timeline::packet::kSysStats, [&](Proto& stats) {
    switch (poll) {
      case SysStatsConfig::kMeminfo:
        return add_named_counters(stats, 1, "/proc/meminfo", kMeminfoKernelNames, config.meminfo);
      case SysStatsConfig::kVmstat:
        return add_named_counters(stats, 2, "/proc/vmstat", kVmstatNames, config.vmstat);
      case SysStatsConfig::kStat:
        return add_proc_stat(stats, config.stat);
      case SysStatsConfig::kBuddyinfo:
        return add_buddyinfo(stats);
      case SysStatsConfig::kDiskstat:
        return add_diskstats(stats);
      case SysStatsConfig::kPsi:
        return add_pressure(stats);
      case SysStatsConfig::kDevfreq:
      case SysStatsConfig::kThermal:
        return add_device_values(stats, poll == SysStatsConfig::kThermal);
      case SysStatsConfig::kCpufreq:
        for (const int cpu : capture::present_cpus().value_or({}))
          stats.add_uint64(11, counter_value(attribute(cpu_folder(cpu) + "cpufreq/scaling_cur_freq")));
        return;
      case SysStatsConfig::kCpuidle:
        for (const int cpu : capture::present_cpus().value_or({})) add_idle_times(stats, cpu);
        return;
    }
  });
}

}  // namespace sonde::perfetto
