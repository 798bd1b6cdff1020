#include "sonde/capture/limits.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/capture/target.h"

namespace sonde::capture {

std::optional<int64_t> kernel_setting(std::string_view name) {
  return parse_integer<int64_t>(read_trimmed(fmt::format("/proc/sys/kernel/{}", name)).value_or(""));
}

bool has_capability(int capability) {
  const auto effective = parse_integer<uint64_t>(status_field(::getpid(), "CapEff"), 16);
  if (!(effective.value_or(0) >> capability & 1)) return false;
  const auto users = read_trimmed("/proc/self/uid_map");
  return !users || users->ends_with(" 4294967295");
}

bool may_observe_everything() { return has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN); }

std::optional<uint64_t> lockable_bytes() {
  rlimit limit{};
  if (has_capability(CAP_IPC_LOCK) || kernel_setting("perf_event_paranoid").value_or(2) < 0 ||
      ::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_max == RLIM_INFINITY)
    return std::nullopt;
  return kernel_setting("perf_event_mlock_kb").value_or(0) * 1024 * ::sysconf(_SC_NPROCESSORS_ONLN) + limit.rlim_max;
}

bool raise_soft_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
  limit.rlim_cur = limit.rlim_max;
  return ::setrlimit(resource, &limit) == 0;
}

bool in_initial_pid_namespace() {
  constexpr ino_t kInitialNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO
  struct stat info {};
  return ::stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == kInitialNamespace;
}

uint64_t page_size() { return ::sysconf(_SC_PAGESIZE); }

}  // namespace sonde::capture
