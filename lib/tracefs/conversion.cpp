#include "conversion.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "c_types.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

int take_amount(std::string_view& format, int otherwise) {
  if (take_prefix(format, "*")) return Conversion::kFromArgument;
  const std::string_view digits = format.substr(0, format.find_first_not_of("0123456789"));
  format.remove_prefix(digits.size());
  return std::min(parse_integer<int>(digits).value_or(otherwise), Conversion::kWidest);
}

void take_specification(std::string_view& format, uint8_t long_size, Conversion& conversion) {
  for (; format.find_first_of("-0#+ ") == 0; format.remove_prefix(1)) {
    conversion.left |= format[0] == '-';
    conversion.zero |= format[0] == '0';
    conversion.alternate |= format[0] == '#';
    if (format[0] == '+' || format[0] == ' ') conversion.sign = format[0];
  }
  conversion.width = take_amount(format, Conversion::kAbsent);
  if (take_prefix(format, ".")) conversion.precision = take_amount(format, 0);
  if (take_prefix(format, "ll") || take_prefix(format, "L")) conversion.size = 8;
  if (take_prefix(format, "l") || take_prefix(format, "z") || take_prefix(format, "Z") || take_prefix(format, "t"))
    conversion.size = long_size;
  if (take_prefix(format, "h")) conversion.size = take_prefix(format, "h") ? 1 : 2;
  if (format.empty()) return;
  conversion.type = format[0];
  format.remove_prefix(1);
  if (conversion.type == 'p' || conversion.type == 's') conversion.size = long_size;
  for (; conversion.type == 'p' && !format.empty() && std::isalnum(static_cast<uint8_t>(format[0]));
       format.remove_prefix(1))
    conversion.pointer_kind += format[0];
}

void append_pointer(const Conversion& conversion, uint64_t address, const PrintContext& context, std::string& out) {
  const char kind = conversion.pointer_kind.empty() ? '\0' : conversion.pointer_kind[0];
  const bool with_offset = kind == 'S' || kind == 'F' || kind == 'B';
  const bool symbolic = with_offset || kind == 's' || kind == 'f';
  if (const auto symbol = symbolic && context.symbols ? context.symbols(address) : std::nullopt) {
    out += symbol->name;
    if (with_offset) out += fmt::format("+{:#x}", symbol->offset);
  } else if (context.kernel_spelling && !symbolic) {
    out += fmt::format("{:0{}x}", address, 2 * conversion.size);
  } else {
    out += address == 0 && !symbolic ? "(nil)" : fmt::format("{:#x}", address);
  }
}

int base_of(char type) {
  if (type == 'x' || type == 'X') return 16;
  return type == 'o' ? 8 : 10;
}

char unescaped_character(char letter) {
  if (letter == 'n') return '\n';
  if (letter == 't') return '\t';
  if (letter == 'r') return '\r';
  if (letter == '0') return '\0';
  return letter;
}

std::string_view hex_dump_separator(std::string_view kind) {
  if (kind == "hC") return ":";
  if (kind == "hD") return "-";
  if (kind == "hN") return "";
  return " ";
}

void append_integer(const Conversion& conversion, Layout layout, uint64_t value, bool kernel_spelling,
                    std::string& out) {
  const char type = conversion.type;
  const bool is_signed = type == 'd' || type == 'i', hex = type == 'x' || type == 'X';
  value = IntegerType{conversion.size, is_signed}.convert(value);
  const bool negative = is_signed && static_cast<int64_t>(value) < 0;
  constexpr size_t kMostOctalDigits = 22;
  char digits[kMostOctalDigits];
  char* end = std::to_chars(digits, std::end(digits), negative ? -value : value, base_of(type)).ptr;
  if (type == 'X') std::transform(digits, end, digits, [](char c) { return c >= 'a' ? c - 'a' + 'A' : c; });
  std::string_view prefix;
  if (is_signed && conversion.sign) prefix = std::string_view(&conversion.sign, 1);
  if (negative) prefix = "-";
  if (conversion.alternate && hex && (value != 0 || kernel_spelling)) prefix = type == 'x' ? "0x" : "0X";
  if (conversion.alternate && type == 'o' && value != 0) prefix = "0";
  const int length = static_cast<int>(end - digits), room = layout.width - length - static_cast<int>(prefix.size());
  const bool fill = conversion.zero && !conversion.left && layout.precision < 0;
  if (!prefix.empty()) out += prefix;
  if (const int zeros = fill ? room : layout.precision - length; zeros > 0) out.append(zeros, '0');
  out.append(digits, end - digits);
}

void append_ip(int family, std::string_view bytes, bool compressed, std::string& out) {
  char text[INET6_ADDRSTRLEN];
  if (bytes.size() < (family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr))) return;
  if (family == AF_INET || compressed) {
    out += ::inet_ntop(family, bytes.data(), text, sizeof text);
    return;
  }
  for (size_t i = 0; i < sizeof(in6_addr); i += 2) out.append(i ? ":" : "").append(to_hex(bytes.substr(i, 2)));
}

void append_socket_address(std::string_view kind, std::string_view bytes, Abi abi, std::string& out) {
  ByteReader reader(bytes, abi.swapped);
  const int family = reader.u16();
  const unsigned high = reader.u8(), low = reader.u8();
  const bool with_port = kind.find('p') != std::string_view::npos, bracketed = with_port && family == AF_INET6;
  if (family != AF_INET && family != AF_INET6) {
    out += "(einval)";
    return;
  }
  if (family == AF_INET6) reader.skip(sizeof(sockaddr_in6::sin6_flowinfo));
  if (bracketed) out += '[';
  append_ip(family, reader.rest(), kind.find('c') != std::string_view::npos, out);
  if (with_port) out += fmt::format("{}:{}", bracketed ? "]" : "", high << 8 | low);
}

void append_uuid(std::string_view kind, std::string_view bytes, std::string& out) {
  constexpr size_t kUuidSize = 16;
  constexpr size_t kOrderedBytes = 8;  // only the first three groups are numbers
  if (bytes.size() < kUuidSize) return;
  const bool little_endian = kind == "Ul" || kind == "UL", upper = kind == "UB" || kind == "UL";
  size_t offset = 0;
  for (const size_t length : {4, 2, 2, 2, 6}) {
    std::string group(bytes.substr(offset, length));
    if (little_endian && offset < kOrderedBytes) std::reverse(group.begin(), group.end());
    if (offset != 0) out += '-';
    for (const char digit : to_hex(group)) out += upper ? static_cast<char>(std::toupper(digit)) : digit;
    offset += length;
  }
}

}  // namespace

std::vector<Conversion> parse_conversions(std::string_view format, uint8_t long_size) {
  std::vector<Conversion> conversions(1);
  while (!format.empty()) {
    conversions.back().literal += take_until(format, '%');
    if (take_prefix(format, "%")) {
      conversions.back().literal += '%';
    } else if (!format.empty()) {
      take_specification(format, long_size, conversions.back());
      conversions.emplace_back();
    }
  }
  return conversions;
}

std::string unescape_c_string(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '\\' && i + 1 < text.size();
    if (escaped) ++i;
    plain += escaped ? unescaped_character(text[i]) : text[i];
  }
  return plain;
}

void lay_out_text(const Conversion& conversion, Layout layout, size_t start, std::string& out) {
  if (layout.precision >= 0 && out.size() - start > static_cast<size_t>(layout.precision))
    out.resize(start + layout.precision);
  if (layout.width > 0 && out.size() - start < static_cast<size_t>(layout.width))
    out.insert(conversion.left ? out.size() : start, layout.width - (out.size() - start), ' ');
}

void append_number(const Conversion& conversion, Layout layout, uint64_t value, const PrintContext& context,
                   std::string& out) {
  const size_t start = out.size();
  if (conversion.type == 'p')
    append_pointer(conversion, IntegerType{conversion.size, false}.convert(value), context, out);
  else if (conversion.type != 'c')
    append_integer(conversion, layout, value, context.kernel_spelling, out);
  else if (static_cast<char>(value) != '\0')
    out += static_cast<char>(value);
  lay_out_text(conversion, {layout.width, Conversion::kAbsent}, start, out);
}

void append_hex_bytes(std::string_view bytes, std::string_view separator, std::string& out) {
  for (size_t i = 0; i < bytes.size(); ++i) out.append(i ? separator : "").append(to_hex(bytes.substr(i, 1)));
}

void append_bitmask(std::string_view bytes, std::string& out) {
  for (size_t left = bytes.size(); left > 0; --left) {
    if (left != bytes.size() && left % sizeof(uint32_t) == 0) out += ',';
    out += to_hex(bytes.substr(left - 1, 1));
  }
}

void append_pointed_to(const Conversion& conversion, std::string_view bytes, Abi abi, std::string& out) {
  constexpr size_t kMacAddressSize = 6;
  const std::string_view kind = conversion.pointer_kind;
  if (kind[0] == 'M' || kind[0] == 'm')
    append_hex_bytes(bytes.substr(0, kMacAddressSize), kind[0] == 'M' ? ":" : "", out);
  else if (kind[0] == 'U')
    append_uuid(kind, bytes, out);
  else if (kind[0] == 'h')
    append_hex_bytes(bytes, hex_dump_separator(kind), out);
  else if (kind[0] == 'b')
    append_bitmask(bytes, out);
  else if (kind.substr(1, 1) == "S")
    append_socket_address(kind, bytes, abi, out);
  else
    append_ip(kind.substr(1, 1) == "4" ? AF_INET : AF_INET6, bytes, kind.ends_with('c'), out);
}

}  // namespace sonde::tracefs
