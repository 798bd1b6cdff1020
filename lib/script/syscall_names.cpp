#include "sonde/script/syscall_names.h"

#include <sys/syscall.h>
#include <sys/utsname.h>

namespace sonde::script {
namespace {

using SyscallNames = std::map<int64_t, std::string_view>;

// Calls that are newer than the headers may be. All of our architectures number them alike.
SyscallNames with_newer_calls(SyscallNames names) {
  constexpr int64_t kFirstNewer = 451;
  int64_t number = kFirstNewer;
  for (const std::string_view name :
       {"cachestat", "fchmodat2", "map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue", "statmount",
        "listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal", "setxattrat", "getxattrat",
        "listxattrat", "removexattrat", "open_tree_attr", "file_getattr", "file_setattr"})
    names.emplace(number++, name);
  return names;
}

}  // namespace

SyscallNames syscall_names(std::string_view arch) {
  static constexpr std::pair<int64_t, std::string_view> kNames[] = {
#include "syscall_table.inc"
  };
  utsname host{};
  if (!arch.empty() && (::uname(&host) != 0 || arch != host.machine)) return {};
  return with_newer_calls({std::begin(kNames), std::end(kNames)});
}

SyscallNames narrow_syscall_names() {
#ifdef __x86_64__
  static constexpr std::pair<int64_t, std::string_view> kNames[] = {
#include "narrow_syscall_table.inc"
  };
  return with_newer_calls({std::begin(kNames), std::end(kNames)});
#else
  return {};
#endif
}

}  // namespace sonde::script
