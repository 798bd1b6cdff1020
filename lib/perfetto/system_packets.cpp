#include "sonde/perfetto/system_packets.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>

#include "sonde/capture/description.h"
#include "sonde/perfetto/packet.h"
#include "sonde/timeline/capture.h"
#include "sonde/timeline/task_directory.h"
#include "system_files.h"

namespace sonde::perfetto {

std::string clock_snapshot_packet() {
  const std::vector<ClockReading> readings{{proto::kBootTime, capture::clock_nanos(CLOCK_BOOTTIME)},
                                           {proto::kRealTime, capture::clock_nanos(CLOCK_REALTIME)},
                                           {proto::kRealTimeCoarse, capture::clock_nanos(CLOCK_REALTIME_COARSE)},
                                           {proto::kMonotonic, capture::clock_nanos(CLOCK_MONOTONIC)},
                                           {proto::kMonotonicCoarse, capture::clock_nanos(CLOCK_MONOTONIC_COARSE)},
                                           {proto::kMonotonicRaw, capture::clock_nanos(CLOCK_MONOTONIC_RAW)}};
  return clock_packet(timeline::boot_nanos(), readings);
}

std::string system_info_packet(std::string_view producer) {
  return single_packet<proto::SystemInfo>(timeline::boot_nanos(), proto::TracePacket::kSystemInfo, [&](auto& info) {
    if (utsname system{}; ::uname(&system) == 0) {
      Builder<proto::Utsname> name(info, proto::SystemInfo::kUtsname);
      add_text(name, proto::Utsname::kSystem, system.sysname);
      add_text(name, proto::Utsname::kVersion, system.version);
      add_text(name, proto::Utsname::kRelease, system.release);
      add_text(name, proto::Utsname::kMachine, system.machine);
    }
    add_text(info, proto::SystemInfo::kServiceVersion, producer);
    info.add_uint32(proto::SystemInfo::kPageSize, ::getpagesize());
    info.add_uint64(proto::SystemInfo::kCpuCount, ::sysconf(_SC_NPROCESSORS_CONF));
  });
}

std::string cpu_info_packet(const std::string& root) {
  const SystemFiles files{root};
  const std::string description = files.text("/proc/cpuinfo");
  const std::string_view model = timeline::status_value(description, "model name\t");
  return single_packet<proto::CpuInfo>(timeline::boot_nanos(), proto::TracePacket::kCpuInfo, [&](auto& info) {
    for (const int number : files.present_cpus()) {
      const std::string folder = SystemFiles::cpu_folder(number);
      Builder<proto::Cpu> cpu(info, proto::CpuInfo::kCpus);
      add_text(cpu, proto::Cpu::kProcessor, model.empty() ? "unknown" : model);
      const std::string frequencies = files.text(folder + "cpufreq/scaling_available_frequencies");
      for (const std::string_view frequency : split(frequencies, ' '))
        cpu.add_uint64(proto::Cpu::kFrequencies, number_or_zero(frequency));
      const uint64_t capacity = files.number(folder + "cpu_capacity");
      if (capacity != 0) cpu.add_uint64(proto::Cpu::kCapacity, capacity);
    }
  });
}

std::string ftrace_stats_packet(proto::FtracePhase phase, const std::vector<tracefs::CpuStats>& cpus,
                                const std::vector<std::string>& unknown_events,
                                const std::vector<std::string>& failed_events) {
  return single_packet<proto::FtraceStats>(timeline::boot_nanos(), proto::TracePacket::kFtraceStats, [&](auto& stats) {
    stats.add_uint32(proto::FtraceStats::kPhase, phase);
    for (const tracefs::CpuStats& cpu : cpus) {
      using Field = proto::FtraceCpuStats;
      Builder<Field> entry(stats, proto::FtraceStats::kCpuStats);
      entry.add_uint64(Field::kCpu, cpu.cpu);
      entry.add_uint64(Field::kEntries, cpu.entries);
      entry.add_uint64(Field::kOverrun, cpu.overrun);
      entry.add_uint64(Field::kCommitOverrun, cpu.commit_overrun);
      entry.add_uint64(Field::kDroppedEvents, cpu.dropped);
      entry.add_uint64(Field::kReadEvents, cpu.read_events);
    }
    for (const std::string& event : unknown_events) stats.add_string(proto::FtraceStats::kUnknownEvents, event);
    for (const std::string& event : failed_events) stats.add_string(proto::FtraceStats::kFailedEvents, event);
  });
}

}  // namespace sonde::perfetto
