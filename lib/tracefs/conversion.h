// The kernel's printf, one conversion at a time. A format string from a file never reaches the C library's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sonde/tracefs/format.h"

namespace sonde::tracefs {

struct Conversion {
  static constexpr int kAbsent = -1, kFromArgument = -2, kWidest = 512;

  std::string literal;       // the text before it
  char type = 0;             // 0 for the text after the last conversion
  std::string pointer_kind;  // the "I4" of %pI4
  uint8_t size = 4;
  bool left = false, zero = false, alternate = false;
  char sign = 0;
  int width = kAbsent, precision = kAbsent;

  // Whether it is a %p that prints what the pointer points to.
  bool takes_bytes() const { return type == 'p' && pointer_kind.find_first_of("IiMmUhb") == 0; }
};

std::vector<Conversion> parse_conversions(std::string_view format, uint8_t long_size);
// Undoes C's backslash escapes.
std::string unescape_c_string(std::string_view text);

struct Layout {
  int width, precision;
};
void append_number(const Conversion& conversion, Layout layout, uint64_t value, const PrintContext& context,
                   std::string& out);
// Applies the layout to the text that was appended from `start` on.
void lay_out_text(const Conversion& conversion, Layout layout, size_t start, std::string& out);
void append_pointed_to(const Conversion& conversion, std::string_view bytes, Abi abi, std::string& out);
void append_hex_bytes(std::string_view bytes, std::string_view separator, std::string& out);
// Groups of 32 bits, highest first, as /proc writes CPU masks.
void append_bitmask(std::string_view bytes, std::string& out);

}  // namespace sonde::tracefs
