#include "sonde/tui/screen.h"

#include <algorithm>
#include <bit>
#include <cwchar>

#include "sonde/base/escape.h"

namespace sonde::tui {
namespace {

// The text must be UTF-8, and not empty. The C library would decode by the locale, which may be another.
wchar_t take_character(std::string_view& text) {
  constexpr int kBitsPerContinuation = 6;
  constexpr unsigned kContinuationBits = 0x3f, kAsciiBits = 0x7f;
  // A first byte starts with as many ones as its character has bytes, or with none.
  const auto first = static_cast<unsigned char>(text[0]);
  const int ones = std::countl_one(first);
  unsigned character = first & (kAsciiBits >> ones);
  for (int index = 1; index < ones; ++index)
    character = character << kBitsPerContinuation | (text[index] & kContinuationBits);
  text.remove_prefix(std::max(ones, 1));
  return static_cast<wchar_t>(character);
}

// Characters that the locale cannot show become '?'.
std::wstring widened(std::string_view raw) {
  const std::string text = printable(raw);
  std::wstring wide;
  for (std::string_view rest = text; !rest.empty();) {
    const wchar_t character = take_character(rest);
    wide += wcwidth(character) < 0 ? L'?' : character;
  }
  return wide;
}

}  // namespace

int Screen::width_of(std::string_view text) {
  const std::wstring wide = widened(text);
  return wcswidth(wide.data(), wide.size());
}

// A wide character that straddles either edge gives way to blanks.
int Screen::put(int row, int column, std::string_view text, Style style, int width) {
  const std::wstring wide = widened(text);
  const int end = column + (width < 0 ? wcswidth(wide.data(), wide.size()) : width);
  const int first = std::max(column, 0);
  const int limit = std::min(end, columns());
  if (row < 0 || row >= rows() || first >= limit) return end;
  std::wstring shown;
  int filled = first;
  for (const wchar_t character : wide) {
    const int start = column;
    column += wcwidth(character);
    if (column > limit) break;
    if (start < first) continue;
    shown.append(start - filled, L' ');
    shown += character;
    filled = column;
  }
  shown.append(limit - filled, L' ');
  show(row, first, shown, style);
  return end;
}

}  // namespace sonde::tui
