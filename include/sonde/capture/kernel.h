// The kernel's side of a capture: two system calls and a folder of sysfs. A test puts its own in their place. Rings
// are mapped from, and counts read from, the descriptors that `open_event` gives, so a memfd can stand for an event.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde::capture {

constexpr int kAnyTask = -1;
constexpr int kThisThread = 0;
constexpr int kAnyCpu = -1;
constexpr int kNoGroup = -1;

// What an event observes.
struct Place {
  int task = kThisThread;  // a thread's id, or with `is_cgroup` the descriptor of a cgroup's folder
  int cpu = kAnyCpu;
  int group = kNoGroup;  // its leader's descriptor
  bool is_cgroup = false;
};

// perf_event_open(2), and no more. On failure errno says why.
UniqueFd open_perf_event(const perf_event_attr& attr, const Place& place);
// ioctl(2). On failure errno says why.
bool control_perf_event(int fd, unsigned long request, uintptr_t argument);

struct Kernel {
  std::function<UniqueFd(const perf_event_attr&, const Place&)> open_event = open_perf_event;
  std::function<bool(int, unsigned long, uintptr_t)> control_event = control_perf_event;
  std::string cpu_root = "/sys/devices/system/cpu";

  Result<std::vector<int>> online_cpus() const;
  // Offline ones too.
  Result<std::vector<int>> present_cpus() const;
  // For each present CPU, a number that changes each time that it comes online, so that even a brief absence shows.
  // It is 0 while the CPU is offline or on its way up.
  Result<std::map<int, uint64_t>> cpu_generations() const;
};

}  // namespace sonde::capture
