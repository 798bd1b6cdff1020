#include "sonde/perfdata/registers.h"

#include <fmt/core.h>

namespace sonde::perfdata {

std::vector<std::string> register_names(std::string_view arch) {
  if (arch == "x86_64" || (arch.starts_with('i') && arch.ends_with("86")))
    return {"AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",  "FLAGS", "CS",  "SS",
            "DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",   "R14", "R15"};
  if (arch != "aarch64" && arch != "arm64") return {};
  constexpr int kNumbered = 30;
  std::vector<std::string> names;
  names.reserve(kNumbered);
  for (int number = 0; number < kNumbered; ++number) names.push_back(fmt::format("x{}", number));
  names.insert(names.end(), {"lr", "sp", "pc"});
  return names;
}

}  // namespace sonde::perfdata
