#include "cpu_times.h"

#include <unistd.h>

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/process.h"
#include "sonde/base/text.h"

namespace sonde::counting {
namespace {

uint64_t nanos_of_ticks(std::optional<uint64_t> ticks) {
  return ticks.value_or(0) * (kNanosPerSecond / ::sysconf(_SC_CLK_TCK));
}

CpuTimes times_of_cpus(const std::vector<int>& cpus) {
  enum { kName, kUser, kNice, kSystem, kFieldsNeeded };
  constexpr std::string_view kPrefix = "cpu";
  const std::string text = read_file("/proc/stat").value_or("");
  CpuTimes times;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < kFieldsNeeded || !line.starts_with(kPrefix)) continue;
    const std::optional<int> cpu = parse_integer<int>(fields[kName].substr(kPrefix.size()));
    if (!cpu || (!cpus.empty() && !std::ranges::binary_search(cpus, *cpu))) continue;
    const auto nanos = [&](size_t field) { return nanos_of_ticks(parse_integer<uint64_t>(fields[field])); };
    times.user_nanos += nanos(kUser) + nanos(kNice);
    times.system_nanos += nanos(kSystem);
  }
  return times;
}

}  // namespace

CpuTimes cpu_times_of(const capture::Target& target) {
  if (target.system_wide() || target.every_thread) return times_of_cpus(target.cpus);
  std::vector<int> processes = target.descendants ? with_descendants(target.pids) : target.pids;
  if (target.child > 0) processes.push_back(target.child);
  CpuTimes times;
  for (const int pid : processes) {
    const auto nanos = [pid](StatField field) { return nanos_of_ticks(stat_number(pid, field)); };
    times.user_nanos += nanos(StatField::kUserTicks) + nanos(StatField::kChildrensUserTicks);
    times.system_nanos += nanos(StatField::kSystemTicks) + nanos(StatField::kChildrensSystemTicks);
  }
  return times;
}

CpuTimes cpu_times_of(const rusage& usage) {
  const auto nanos = [](const timeval& time) { return time.tv_sec * kNanosPerSecond + time.tv_usec * kNanosPerMicro; };
  return {nanos(usage.ru_utime), nanos(usage.ru_stime)};
}

}  // namespace sonde::counting
