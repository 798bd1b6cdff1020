// Adding to text in loops that run for every sample or row, where a format string or a temporary would cost more than
// all the rest.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "sonde/base/escape.h"

namespace sonde {

struct NumberStyle {
  size_t width = 0;  // the least; the number stands on the right
  char fill = ' ';
  int base = 10;  // or 16
};

inline void append_number(std::string& out, uint64_t value, NumberStyle style = {}) {
  char digits[std::numeric_limits<uint64_t>::digits10 + 1];
  const size_t length = std::to_chars(digits, std::end(digits), value, style.base).ptr - digits;
  if (length < style.width) out.append(style.width - length, style.fill);
  out.append(digits, length);
}

inline void append_printable(std::string& out, std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }))
    out += text;
  else
    out += printable(text);
}

}  // namespace sonde
