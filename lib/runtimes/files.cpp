#include "files.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::runtimes {

const symbols::ElfFile* program_or_library(const symbols::Object& file, std::string_view library) {
  const std::string& name = file.name();
  const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string::npos;
  return !is_library || name.starts_with(library) ? file.elf() : nullptr;
}

std::optional<Anchor> Anchor::of(const symbols::ElfFile& file, std::string_view function) {
  const std::optional<symbols::Symbol> symbol = symbols::find_export(file, function);
  const std::string_view code = symbol ? file.bytes_at(symbol->address, 1) : "";
  if (code.empty()) return std::nullopt;
  return Anchor{symbol->address, symbol->size, static_cast<uint64_t>(code.data() - file.image().data())};
}

std::optional<uint64_t> Anchor::bias_in(const perfdata::MapRecord& map) const {
  if (offset - map.file_offset >= map.length) return std::nullopt;
  return map.start + (offset - map.file_offset) - address;
}

std::optional<std::string> variable_of(int32_t pid, std::string_view name) {
  const Result<std::string> variables = read_file(fmt::format("/proc/{}/environ", pid));
  if (!variables || variables->empty()) return std::nullopt;
  for (std::string_view variable : split(*variables, '\0'))
    if (take_until(variable, '=') == name) return std::string(variable);
  return "";
}

std::string command_line_of(int32_t pid) {
  std::string words = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  std::ranges::replace(words, '\0', ' ');
  return words;
}

}  // namespace sonde::runtimes
