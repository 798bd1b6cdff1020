// /proc and /sys, for sources that record whatever a machine happens to have. A file, folder or number that is absent
// is no error: it reads as empty, or as 0.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::perfetto {

inline uint64_t number_or_zero(std::string_view word) { return parse_integer<uint64_t>(word).value_or(0); }

struct SystemFiles {
  std::string root;

  std::string text(const std::string& path) const { return read_trimmed(root + path).value_or(""); }
  uint64_t number(const std::string& path) const { return number_or_zero(text(path)); }
  std::vector<std::string> names_in(const std::string& folder) const {
    return list_directory(root + folder).value_or({});
  }
  std::vector<int> present_cpus() const { return parse_cpu_list(text("/sys/devices/system/cpu/present")).value_or({}); }
  static std::string cpu_folder(int cpu) { return fmt::format("/sys/devices/system/cpu/cpu{}/", cpu); }
};

}  // namespace sonde::perfetto
