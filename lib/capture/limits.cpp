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
  const auto text = read_trimmed(fmt::format("/proc/sys/kernel/{}", name));
  if (!text) return std::nullopt;  // this kernel has no such setting
  return parse_integer<int64_t>(*text);
}

int64_t paranoid_level() {
  constexpr int64_t kKernelDefault = 2;
  return kernel_setting("perf_event_paranoid").value_or(kKernelDefault);
}

bool has_capability(int capability) {
  const auto effective = parse_integer<uint64_t>(status_field(::getpid(), "CapEff"), 16);
  if (!effective || !(*effective & (uint64_t{1} << capability))) return false;
  // The first user namespace maps every id. A kernel without such namespaces has no map.
  const auto users = read_trimmed("/proc/self/uid_map");
  return !users || users->ends_with(fmt::format(" {}", UINT32_MAX));
}

bool may_observe_everything() { return has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN); }

std::optional<uint64_t> lockable_bytes() {
  rlimit limit{};
  if (has_capability(CAP_IPC_LOCK) || paranoid_level() < 0 || ::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      limit.rlim_max == RLIM_INFINITY)
    return std::nullopt;
  return kernel_setting("perf_event_mlock_kb").value_or(0) * 1024 * ::sysconf(_SC_NPROCESSORS_ONLN) + limit.rlim_max;
}

bool raise_soft_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
  limit.rlim_cur = limit.rlim_max;
  return ::setrlimit(resource, &limit) == 0;
}

uint32_t inner_pid_namespace() {
  constexpr ino_t kInitialNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO
  struct stat info {};
  return ::stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == kInitialNamespace ? 0 : info.st_ino;
}

uint64_t page_size() { return ::sysconf(_SC_PAGESIZE); }

}  // namespace sonde::capture
