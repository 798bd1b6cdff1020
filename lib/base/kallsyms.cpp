#include "sonde/base/kallsyms.h"

#include <fcntl.h>

#include "sonde/base/file.h"

namespace sonde {

std::optional<KallsymsEntry> parse_kallsyms_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto address = parse_integer<uint64_t>(take_until(line, ' '), 16);
  constexpr size_t kNameColumn = 2;  // after the type and a space
  if (!address || *address == 0 || line.size() <= kNameColumn || line[1] != ' ') return std::nullopt;
  KallsymsEntry entry{*address, line[0], line.substr(kNameColumn)};
  const size_t bracket = entry.name.ends_with(']') ? entry.name.rfind('[') : std::string_view::npos;
  if (bracket != std::string_view::npos) {
    entry.module = entry.name.substr(bracket);
    entry.name = trim(entry.name.substr(0, bracket));
  }
  if (entry.name.empty() || entry.name.starts_with('$')) return std::nullopt;
  return entry;
}

std::optional<uint64_t> read_kernel_text_address(const std::string& path) {
  constexpr size_t kStep = 1024;
  constexpr size_t kGiveUpAfter = size_t{256} << 10;
  const Result<UniqueFd> fd = open_file(path, O_RDONLY);
  if (!fd) return std::nullopt;
  std::string unparsed;
  for (size_t total = 0; total < kGiveUpAfter; total += kStep) {
    char chunk[kStep];
    const Result<size_t> count = read_fully(fd->get(), chunk, sizeof chunk);
    if (!count || *count == 0) break;
    unparsed.append(chunk, *count);
    const size_t whole_lines = unparsed.rfind('\n') + 1;  // 0 where there is none
    for (std::string_view lines(unparsed.data(), whole_lines); !lines.empty();) {
      const std::string_view line = take_until(lines, '\n');
      if (!line.ends_with(" _text")) continue;
      const auto entry = parse_kallsyms_line(line);
      return entry ? std::optional(entry->address) : std::nullopt;
    }
    unparsed.erase(0, whole_lines);
  }
  return std::nullopt;
}

}  // namespace sonde
