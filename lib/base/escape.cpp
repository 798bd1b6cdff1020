#include "sonde/base/escape.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonde {
namespace {

// The length of the well-formed UTF-8 character that starts `text`, or 0.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) -> unsigned { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  size_t length = 2;
  if (lead >= 0xe0) length = 3;
  if (lead >= 0xf0) length = 4;
  // The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
  unsigned lowest = 0x80;
  unsigned highest = 0xbf;
  if (lead == 0xe0) lowest = 0xa0;
  if (lead == 0xf0) lowest = 0x90;
  if (lead == 0xed) highest = 0x9f;
  if (lead == 0xf4) highest = 0x8f;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i)
    if ((byte(i) & 0xc0) != 0x80) return 0;
  return length;
}

// The code of a control character, or -1.
int control_code(std::string_view character) {
  const auto last = static_cast<unsigned char>(character.back());
  if (character.size() == 1) return last < 0x20 || last == 0x7f ? last : -1;
  return character[0] == '\xc2' && last < 0xa0 ? last : -1;
}

std::string escaped_byte(unsigned char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\t') return "\\t";
  return fmt::format("\\x{:02x}", byte);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c >= 0x20 && c < 0x7f; }))
    return std::string(text);
  std::string out;
  while (!text.empty()) {
    const size_t length = character_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length && control_code(character) < 0) {
      out += character;
    } else {
      for (const unsigned char byte : character) out += escaped_byte(byte);
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const size_t length = character_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (!length) {
      out += fmt::format("\\\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (const int code = text[0] == '<' ? '<' : control_code(character); code >= 0) {
      out += fmt::format("\\u{:04x}", code);
    } else {
      if (text[0] == '"' || text[0] == '\\') out += '\\';
      out += character;
    }
    text.remove_prefix(character.size());
  }
  out += '"';
  return out;
}

std::string html_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      case '"':
        out += "&quot;";
        break;
      case '\'':
        out += "&#39;";
        break;
      default:
        out += c;
    }
  }
  return out;
}

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  if (field.find_first_of("=+-@") == 0) field.insert(0, 1, '\'');
  if (field.find_first_of(",\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  quoted += '"';
  return quoted;
}

}  // namespace sonde
