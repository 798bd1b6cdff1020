// What the path in a map record says.
#include <algorithm>

#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

bool is_anonymous_mapping(std::string_view path) {
  for (const std::string_view prefix : {"//anon", "/dev/zero", "/anon_hugepage", "[anon:", "[stack", "[heap]", "/SYSV"})
    if (path.starts_with(prefix)) return true;
  return path.empty();
}

bool is_jitdump_path(std::string_view path) { return base_name(path).starts_with("jit-") && path.ends_with(".dump"); }

std::string module_name(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  std::string name(base_name(path));
  const size_t suffix = name.rfind(".ko");
  if (suffix != std::string::npos) name = '[' + name.substr(0, suffix) + ']';
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

}  // namespace sonde::symbols
