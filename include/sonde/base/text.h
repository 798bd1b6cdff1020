// Splitting, parsing and suggesting: the text handling that every command needs.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde {

constexpr uint64_t kNanosPerMicro = 1'000;
constexpr uint64_t kNanosPerMilli = 1'000'000;
constexpr uint64_t kNanosPerSecond = 1'000'000'000;

std::string_view trim(std::string_view text);
// Of ASCII letters only.
std::string lower_case(std::string_view text);
// Drops UTF-8's, which Windows editors put at the start of a file.
std::string_view without_byte_order_mark(std::string_view text);
// Whether it starts with either byte order mark of UTF-16.
bool is_utf16(std::string_view bytes);
// Empty pieces are dropped.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// Removes and returns everything up to the separator (or the end), and removes the separator too.
std::string_view take_until(std::string_view& text, char separator);
bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes);
// Shell-style `*`, `?` and `[a-z]`.
bool glob_match(std::string_view pattern, std::string_view text);

// The whole text must be the number. Base 16 takes an optional "0x".
template <typename T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}
// Finite numbers only.
std::optional<double> parse_double(std::string_view text);
// "4096", "64K", "1.5M", "2GB", in bytes. A bare number is multiplied by `bare_unit`.
Result<uint64_t> parse_size(std::string_view text, uint64_t bare_unit = 1);
// "1.5", "250ms", "2m", in nanoseconds. A bare number is multiplied by `bare_unit`.
Result<uint64_t> parse_duration(std::string_view text, uint64_t bare_unit = kNanosPerSecond);
// "0-3,8", sorted and without repeats.
Result<std::vector<int>> parse_cpu_list(std::string_view text);
// "12,34" or "12 34": process or thread ids.
Result<std::vector<int>> parse_id_list(std::string_view text);

std::string to_hex(std::string_view bytes);
// "1.5 MB".
std::string format_size(uint64_t bytes);
// "1,234,567".
std::string format_count(uint64_t count);

// The candidates that `word` is most likely a mistyping of, best first.
std::vector<std::string> near_matches(std::string_view word, const std::vector<std::string>& candidates,
                                      size_t limit = 3);
// "did you mean 'a' or 'b'?", or `otherwise` where nothing is near.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates, std::string otherwise = "");

}  // namespace sonde
