// The text of /proc/kallsyms: a line "ADDRESS TYPE NAME" for each symbol, with "\t[MODULE]" after a module's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/text.h"

namespace sonde {

constexpr const char* kKallsymsPath = "/proc/kallsyms";

// The views are of the text that was parsed.
struct KallsymsEntry {
  uint64_t address;
  char type;  // as nm prints it: upper case for a global symbol
  std::string_view name;
  std::string_view module;  // with its brackets; empty for the kernel's own
};

// Nothing for a line that is malformed, whose address is 0 (as kptr_restrict makes them all), or that is one of the
// marks with which ARM and RISC-V tell code from data ("$x").
std::optional<KallsymsEntry> parse_kallsyms_line(std::string_view line);

// Calls `visit(const KallsymsEntry&)` in the order of the text.
template <typename Visit>
void for_each_kallsyms_entry(std::string_view text, Visit visit) {
  while (!text.empty())
    if (const auto entry = parse_kallsyms_line(take_until(text, '\n'))) visit(*entry);
}

// The same for one module ("[ext4]"), or for the kernel's own symbols (""). Other lines are passed over unparsed.
template <typename Visit>
void for_each_kallsyms_entry(std::string_view text, std::string_view module, Visit visit) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    const bool wanted = module.empty() ? !line.ends_with(']') : line.ends_with(module);
    if (!wanted) continue;
    const auto entry = parse_kallsyms_line(line);
    if (entry && entry->module == module) visit(*entry);
  }
}

struct KernelTextStart {
  uint64_t address;
  std::string_view symbol;  // "_text", or "_stext" where that is not listed, as in some arm64 kernels

  bool operator==(const KernelTextStart&) const = default;
};

// Where the kernel's code starts; nothing where the file is absent or hides addresses. The kernel takes tens of
// milliseconds to print all its symbols, so this reads only as far as those two, which are among the first.
std::optional<KernelTextStart> read_kernel_text_start(const std::string& path = kKallsymsPath);

}  // namespace sonde
