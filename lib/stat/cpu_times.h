// The CPU time of stat's target, for the events user_time and system_time.
#pragma once

#include <sys/resource.h>

#include "sonde/capture/target.h"

namespace sonde::counting {

struct CpuTimes {
  uint64_t user_nanos = 0, system_nanos = 0;
};

// So far, to the kernel's tick. A task that has gone adds nothing.
CpuTimes cpu_times_of(const capture::Target& target);
CpuTimes cpu_times_of(const rusage& usage);

}  // namespace sonde::counting
