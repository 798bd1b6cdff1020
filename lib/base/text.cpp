#include "sonde/base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace sonde {
namespace {

constexpr int kHighestCpu = 65535;

struct Unit {
  std::string_view suffix;
  uint64_t factor;
};

std::optional<uint64_t> parse_quantity(std::string_view text, uint64_t bare_unit, std::span<const Unit> units) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_double(text.substr(0, digits));
  const std::string suffix = lower_case(text.substr(digits));
  const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& u) { return u.suffix == suffix; });
  if (!number || (!suffix.empty() && unit == units.end())) return std::nullopt;
  const double value = std::round(*number * static_cast<double>(suffix.empty() ? bare_unit : unit->factor));
  if (value >= 0x1p63) return std::nullopt;
  return static_cast<uint64_t>(value);
}

// Edits from `a` to `b`, where swapping two neighbours is one edit. row[j] is the distance from the first i letters of
// `a` to the first j of `b`; `previous` and `older` are the rows for i - 1 and i - 2.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row[b.size()];
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"); }

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty())
    if (const auto piece = take_until(text, separator); !piece.empty()) pieces.push_back(piece);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
}

bool glob_match(std::string_view pattern, std::string_view text) {
  return ::fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

Result<uint64_t> parse_size(std::string_view text, uint64_t bare_unit) {
  static constexpr Unit kUnits[] = {{"b", 1},        {"k", 1 << 10},  {"kb", 1 << 10},  {"kib", 1 << 10},
                                    {"m", 1 << 20},  {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1 << 30},
                                    {"gb", 1 << 30}, {"gib", 1 << 30}};
  if (const auto size = parse_quantity(text, bare_unit, kUnits)) return *size;
  return fail("'{}' is not a size", text).with_hint("write a number with B, K, M or G, such as 64M");
}

Result<uint64_t> parse_duration(std::string_view text, uint64_t bare_unit) {
  static constexpr Unit kUnits[] = {{"ns", 1},
                                    {"us", kNanosPerMicro},
                                    {"ms", kNanosPerMilli},
                                    {"s", kNanosPerSecond},
                                    {"m", 60 * kNanosPerSecond},
                                    {"h", 3600 * kNanosPerSecond},
                                    {"d", 86400 * kNanosPerSecond}};
  if (const auto nanos = parse_quantity(text, bare_unit, kUnits)) return *nanos;
  return fail("'{}' is not a duration", text).with_hint("write a number with ms, s, m, h or d, such as 1.5s");
}

Result<std::vector<int>> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string_view range : split(trim(text), ',')) {
    const size_t dash = range.find('-');
    const auto first = parse_integer<int>(trim(range.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_integer<int>(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || *last > kHighestCpu)
      return fail("'{}' is not a CPU or a range of CPUs", range).with_hint("write a list such as 0-3,8");
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  if (cpus.empty()) return fail("the list of CPUs is empty").with_hint("write a list such as 0-3,8");
  std::sort(cpus.begin(), cpus.end());
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

Result<std::vector<int>> parse_id_list(std::string_view text) {
  std::vector<int> ids;
  // pidof puts spaces between ids, and pgrep new lines.
  std::string list(text);
  std::replace_if(
      list.begin(), list.end(), [](unsigned char c) { return c <= ' '; }, ',');
  for (const std::string_view piece : split(list, ',')) {
    const auto id = parse_integer<int>(piece);
    if (!id || *id < 0)
      return fail("'{}' is not a process or thread id", piece).with_hint("write a list such as 12,34");
    if (std::find(ids.begin(), ids.end(), *id) == ids.end()) ids.push_back(*id);
  }
  if (ids.empty()) return fail("the list of ids is empty").with_hint("write a list such as 12,34");
  return ids;
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) {
    hex += "0123456789abcdef"[byte >> 4];
    hex += "0123456789abcdef"[byte & 15];
  }
  return hex;
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.1f} {}B", value, *unit);
}

std::string format_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::vector<std::string> near_matches(std::string_view word, const std::vector<std::string>& candidates, size_t limit) {
  const std::string wanted = lower_case(word);
  const size_t tolerance = std::max<size_t>(1, (wanted.size() + 1) / 3);
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string lower = lower_case(candidate);
    const size_t distance = edit_distance(wanted, lower);
    if (distance <= tolerance || (wanted.size() >= 3 && lower.find(wanted) != std::string::npos))
      ranked.emplace_back(distance, candidate);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> best;
  for (auto& [distance, candidate] : ranked)
    if (best.size() < limit && distance <= ranked[0].first * 2) best.push_back(std::move(candidate));
  return best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates, std::string otherwise) {
  const auto matches = near_matches(word, candidates);
  if (matches.empty()) return otherwise;
  return fmt::format("did you mean '{}'?", join(matches, "' or '"));
}

}  // namespace sonde
