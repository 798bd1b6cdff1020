#include "sonde/base/kallsyms.h"

#include <fcntl.h>

#include <array>

#include "sonde/base/file.h"

namespace sonde {

namespace {

constexpr uint8_t kNotHexDigit = 0xff;
constexpr std::array<uint8_t, 256> kHexDigitValues = [] {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<uint8_t, 256> values{};
  values.fill(kNotHexDigit);
  for (size_t value = 0; value < kDigits.size(); ++value) values[kDigits[value]] = value;
  return values;
}();

// Takes the address and the space after it. 0 where it is malformed.
uint64_t take_kallsyms_address(std::string_view& line) {
  // A 64-bit kernel always writes 16 digits, and reading those with no branch halves the time of the whole parse.
  constexpr size_t kDigitCount = 16;
  constexpr unsigned kDigitBits = 4;
  if (line.size() > kDigitCount && line[kDigitCount] == ' ') {
    uint64_t address = 0;
    uint8_t all_bits = 0;
#pragma GCC unroll 16
    for (size_t place = 0; place < kDigitCount; ++place) {
      const uint8_t value = kHexDigitValues[static_cast<uint8_t>(line[place])];
      address = address << kDigitBits | value;
      all_bits |= value;
    }
    if (all_bits != kNotHexDigit) {
      line.remove_prefix(kDigitCount + 1);
      return address;
    }
  }
  return parse_integer<uint64_t>(take_until(line, ' '), 16).value_or(0);
}

}  // namespace

std::optional<KallsymsEntry> parse_kallsyms_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const uint64_t address = take_kallsyms_address(line);
  constexpr size_t kNameColumn = 2;  // after the type and a space
  if (address == 0 || line.size() <= kNameColumn || line[1] != ' ') return std::nullopt;
  KallsymsEntry entry{address, line[0], line.substr(kNameColumn)};
  const size_t bracket = entry.name.ends_with(']') ? entry.name.rfind('[') : std::string_view::npos;
  if (bracket != std::string_view::npos) {
    entry.module = entry.name.substr(bracket);
    entry.name = trim(entry.name.substr(0, bracket));
  }
  if (entry.name.empty() || entry.name.starts_with('$')) return std::nullopt;
  return entry;
}

std::optional<KernelTextStart> read_kernel_text_start(const std::string& path) {
  constexpr size_t kStep = 1024;
  constexpr size_t kGiveUpAfter = size_t{256} << 10;
  const Result<UniqueFd> fd = open_file(path, O_RDONLY);
  if (!fd) return std::nullopt;
  std::optional<KernelTextStart> second_best;
  std::string unparsed;
  for (size_t total = 0; total < kGiveUpAfter; total += kStep) {
    char chunk[kStep];
    const Result<size_t> count = read_fully(fd->get(), chunk, sizeof chunk);
    if (!count || *count == 0) break;
    unparsed.append(chunk, *count);
    const size_t whole_lines = unparsed.rfind('\n') + 1;  // 0 where there is none
    for (std::string_view lines(unparsed.data(), whole_lines); !lines.empty();) {
      const std::string_view line = take_until(lines, '\n');
      const bool is_text = line.ends_with(" _text");
      if (!is_text && !second_best && !line.ends_with(" _stext")) continue;
      const auto entry = parse_kallsyms_line(line);
      if (is_text) return entry ? std::optional(KernelTextStart{entry->address, "_text"}) : std::nullopt;
      if (!entry) continue;
      if (!second_best) second_best = {entry->address, "_stext"};
      // The lines are in the order of their addresses, and _text is never above _stext.
      if (entry->address > second_best->address) return second_best;
    }
    unparsed.erase(0, whole_lines);
  }
  return second_best;
}

}  // namespace sonde
