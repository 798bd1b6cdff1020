#include "sonde/probe/fetch.h"

#include <climits>
#include <span>

#include "registers.h"
#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

using TypeKind = FetchType::Kind;

constexpr std::pair<std::string_view, TypeKind> kTypeWords[] = {{"string", TypeKind::kString},
                                                                {"ustring", TypeKind::kUserString},
                                                                {"symbol", TypeKind::kSymbol},
                                                                {"char", TypeKind::kCharacter}};
constexpr std::pair<char, TypeKind> kTypeLetters[] = {
    {'u', TypeKind::kUnsigned}, {'s', TypeKind::kSigned}, {'x', TypeKind::kHex}};

std::optional<uint8_t> bytes_of_bits(std::string_view text) {
  const unsigned bits = parse_integer<unsigned>(text).value_or(0);
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return std::nullopt;
  return bits / CHAR_BIT;
}

// "WIDTH@OFFSET/CONTAINER"
std::optional<FetchType> parse_bit_field(std::string_view text) {
  const auto width = parse_integer<uint8_t>(take_until(text, '@'));
  const auto offset = parse_integer<uint8_t>(take_until(text, '/'));
  const auto size = bytes_of_bits(text);
  if (!width || !offset || !size || *width == 0 || *width + *offset > *size * CHAR_BIT) return std::nullopt;
  return FetchType{TypeKind::kUnsigned, *size, *width, *offset};
}

std::string type_suffix(const FetchType& type) {
  if (type.bit_width) return fmt::format(":b{}@{}/{}", type.bit_width, type.bit_offset, type.size * CHAR_BIT);
  for (const auto& [word, kind] : kTypeWords)
    if (kind == type.kind) return fmt::format(":{}", word);
  for (const auto& [letter, kind] : kTypeLetters)
    if (kind == type.kind) return fmt::format(":{}{}", letter, type.size * CHAR_BIT);
  return "";
}

// What follows '@'.
std::optional<Fetch> parse_fixed_address(std::string_view text) {
  if (const auto number = parse_offset(text)) {
    const Fetch::Base base = text.starts_with('+') ? Fetch::Base::kFileOffset : Fetch::Base::kConstant;
    return Fetch{.base = base, .value = *number, .reads = {{}}};
  }
  const size_t sign = std::min(text.find_first_of("+-"), text.size());
  const std::optional<int64_t> offset = sign == text.size() ? 0 : parse_offset(text.substr(sign));
  if (sign == 0 || !offset) return std::nullopt;
  Fetch fetch = Fetch::at_symbol(text.substr(0, sign), 0);
  fetch.advance(*offset);
  return fetch;
}

std::optional<Fetch> parse_fetch_base(std::string_view text, uint16_t machine) {
  constexpr std::string_view kStack = "$stack", kArgument = "$arg";
  if (text == "$retval") return Fetch{.base = Fetch::Base::kReturnValue};
  if (text == "$comm") return Fetch{.base = Fetch::Base::kComm, .type = {TypeKind::kString}};
  if (text == kStack) return Fetch::of_register(stack_pointer(machine));
  if (text.starts_with('@')) return parse_fixed_address(text.substr(1));
  if (text.starts_with(kStack))
    if (const auto slot = parse_integer<uint16_t>(text.substr(kStack.size())))
      return Fetch::at_register(stack_pointer(machine), *slot * int64_t{sizeof(uint64_t)});
  if (text.starts_with(kArgument))
    if (const auto position = parse_integer<uint8_t>(text.substr(kArgument.size())); position > 0)
      return argument_at_entry(*position - 1, machine);
  if (text.starts_with('%'))
    if (const auto number = register_number(text, machine)) return Fetch::of_register(*number);
  if (text.starts_with('\\'))
    if (const auto number = parse_offset(text.substr(1))) return Fetch::of_constant(*number);
  return std::nullopt;
}

// The forms with '@' include the first read, which is then taken off `reads`.
std::string base_text(const Fetch& fetch, uint16_t machine, std::span<const Fetch::Read>& reads) {
  using enum Fetch::Base;
  if (fetch.base == kRegister) return register_name(fetch.number, machine).value_or("");
  if (fetch.base == kReturnValue) return "$retval";
  if (fetch.base == kComm) return "$comm";
  if (fetch.base == kUnknown) return fetch.type.is_string() ? R"x(\"(fault)")x" : "\\0";
  if (reads.empty()) return fmt::format("\\{}", fetch.value);
  const int64_t offset = reads.front().offset;
  reads = reads.subspan(1);
  if (fetch.base == kSymbol) return fmt::format("@{}{:+}", fetch.symbol, offset);
  return fmt::format("@{}{:#x}", fetch.base == kFileOffset ? "+" : "", static_cast<uint64_t>(fetch.value) + offset);
}

}  // namespace

std::optional<int64_t> parse_offset(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const auto size = parse_integer<uint64_t>(text, text.starts_with("0x") ? 16 : 10);
  if (!size) return std::nullopt;
  return static_cast<int64_t>(is_negative ? 0 - *size : *size);
}

Result<FetchType> parse_fetch_type(std::string_view text, FetchType natural) {
  for (const auto& [word, kind] : kTypeWords)
    if (text == word) return FetchType{kind, kind == TypeKind::kCharacter ? uint8_t{1} : uint8_t{sizeof(uint64_t)}};
  for (const auto& [letter, kind] : kTypeLetters) {
    if (!text.starts_with(letter)) continue;
    natural.kind = kind;
    if (text.size() == 1) return natural;
    if (const auto size = bytes_of_bits(text.substr(1))) return natural.bit_width ? natural : FetchType{kind, *size};
  }
  if (const auto bits = text.starts_with('b') ? parse_bit_field(text.substr(1)) : std::nullopt) return *bits;
  return usage_error("there is no type '{}'", text)
      .with_hint("use u8 to u64, s8 to s64, x8 to x64, u, s, x, char, string, ustring, symbol or bWIDTH@OFFSET/SIZE");
}

Result<Fetch> parse_fetch(std::string_view text, uint16_t machine) {
  const Error malformed =
      usage_error("'{}' is not a value that a probe can fetch", text)
          .with_hint("write a variable, argN, $retval, $comm, $stackN, %REGISTER, @SYMBOL or +OFFSET(VALUE)");
  std::vector<Fetch::Read> outer_first;
  while ((text.starts_with('+') || text.starts_with('-')) && text.ends_with(')')) {
    text.remove_suffix(1);
    std::string number(take_until(text, '('));
    const bool in_user_space = number.size() > 1 && number[1] == 'u';
    if (in_user_space) number.erase(1, 1);
    const auto offset = parse_offset(number);
    if (!offset) return malformed;
    outer_first.push_back({*offset, in_user_space});
  }
  std::optional<Fetch> fetch = parse_fetch_base(text, machine);
  if (!fetch || (fetch->base == Fetch::Base::kComm && !outer_first.empty())) return malformed;
  fetch->reads.insert(fetch->reads.end(), outer_first.rbegin(), outer_first.rend());
  return std::move(*fetch);
}

Result<std::string> fetch_text(const Fetch& fetch, uint16_t machine) {
  if (fetch.scale != 0 || (fetch.base == Fetch::Base::kRegister && fetch.value != 0))
    return fail("the kernel's named probes cannot work out a sum")
        .with_hint("use 'sonde record -e uprobe:...' or usdt:");
  std::span<const Fetch::Read> reads = fetch.reads;
  std::string text = base_text(fetch, machine, reads);
  for (const Fetch::Read& read : reads) {
    std::string offset = fmt::format("{:+}", read.offset);
    if (read.in_user_space) offset.insert(1, 1, 'u');
    text = fmt::format("{}({})", offset, text);
  }
  return text + type_suffix(fetch.type);
}

}  // namespace sonde::probe
