#include "sonde/capture/kernel.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sonde/base/text.h"

namespace sonde::capture {

UniqueFd open_perf_event(const perf_event_attr& attr, const Place& place) {
  perf_event_attr sized = attr;
  sized.size = sizeof sized;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  return UniqueFd(static_cast<int>(::syscall(SYS_perf_event_open, &sized, place.task, place.cpu, place.group, flags)));
}

bool control_perf_event(int fd, unsigned long request, uintptr_t argument) {
  return ::ioctl(fd, request, argument) == 0;
}

Result<std::vector<int>> Kernel::online_cpus() const {
  return parse_cpu_list(SONDE_TRY(read_trimmed(cpu_root + "/online")));
}

Result<std::vector<int>> Kernel::present_cpus() const {
  return parse_cpu_list(SONDE_TRY(read_trimmed(cpu_root + "/present")));
}

Result<std::map<int, uint64_t>> Kernel::cpu_generations() const {
  std::map<int, uint64_t> inodes, generations;
  for (const int cpu : SONDE_TRY(present_cpus())) {
    // sysfs makes this folder anew, with another inode, each time.
    struct stat info {};
    if (::stat(fmt::format("{}/cpu{}/topology", cpu_root, cpu).c_str(), &info) == 0) inodes[cpu] = info.st_ino;
    generations[cpu] = 0;
  }
  // It does so before the CPU runs, when an event can be opened there already, but would never count.
  for (const int cpu : SONDE_TRY(online_cpus())) generations[cpu] = inodes[cpu];
  return generations;
}

}  // namespace sonde::capture
