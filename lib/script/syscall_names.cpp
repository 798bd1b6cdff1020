#include "sonde/script/syscall_names.h"

#include <sys/syscall.h>
#include <sys/utsname.h>

namespace sonde::script {

std::map<int64_t, std::string_view> syscall_names(std::string_view arch) {
  static constexpr std::pair<int64_t, std::string_view> kNames[] = {
#include "syscall_table.inc"
  };
  utsname host{};
  if (!arch.empty() && (::uname(&host) != 0 || arch != host.machine)) return {};
  return {std::begin(kNames), std::end(kNames)};
}

}  // namespace sonde::script
