#include <algorithm>
#include <cctype>

#include "view.h"

namespace sonde::tui {

bool Scroller::on_key(int key, size_t size) {
  constexpr int kSideStep = 16;
  const size_t last = size ? size - 1 : 0;
  switch (key) {
    case kUp:
      if (cursor > 0) --cursor;
      return true;
    case kDown:
      cursor = std::min(cursor + 1, last);
      return true;
    case kPageUp:
      cursor -= std::min(cursor, page);
      top -= std::min(top, page);
      return true;
    case kPageDown:
    case ' ':
      cursor = std::min(cursor + page, last);
      top += page;
      return true;
    case kHome:
      cursor = 0;
      return true;
    case kEnd:
      cursor = last;
      return true;
    case kRight:
      shift += kSideStep;
      return true;
    case kLeft:
      if (shift == 0) return false;
      shift -= kSideStep;
      return true;
    default:
      return false;
  }
}

void Scroller::jump(size_t index) {
  cursor = index;
  centre = true;
}

void Scroller::draw(size_t size, int rows, const std::function<void(size_t, int)>& draw_line) {
  if (rows <= 0 || size == 0) return;
  page = rows;
  cursor = std::min(cursor, size - 1);
  if (centre) top = cursor - std::min(cursor, page / 2);
  centre = false;
  // No blank rows at the end, and then the cursor within the page.
  top = std::min(top, size - std::min(size, page));
  top = std::clamp(top, cursor - std::min(cursor, page - 1), cursor);
  for (size_t index = top; index < std::min(size, top + page); ++index) draw_line(index, index - top);
}

Pen::Pen(Screen& screen, int row, const Scroller& scroller, size_t index)
    : screen_(screen), row_(row), column_(-scroller.shift), selected_(index == scroller.cursor) {
  if (selected_) screen.put(row, 0, "", Style::kSelected, screen.columns());
}

void Pen::put(std::string_view text, Style style, int width) {
  column_ = screen_.put(row_, column_, text, selected_ ? Style::kSelected : style, width);
}

Style heat(double percent) {
  if (percent >= annotate::kHotPercent) return Style::kHot;
  return percent >= annotate::kWarmPercent ? Style::kWarm : Style::kPlain;
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

}  // namespace sonde::tui
