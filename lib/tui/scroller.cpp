#include <algorithm>

#include "view.h"

namespace sonde::tui {

bool Scroller::on_key(int key, size_t size) {
  constexpr int kSideStep = 16;
  const size_t last = size ? size - 1 : 0;
  switch (key) {
    case kUp:
      cursor -= cursor > 0;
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
  if (std::exchange(centre, false)) top = cursor - std::min(cursor, page / 2);
  top = std::clamp(std::min(top, size - std::min(size, page)), cursor - std::min(cursor, page - 1), cursor);
  for (size_t index = top; index < std::min(size, top + page); ++index) draw_line(index, index - top);
}

Style heat(double percent) { return percent >= 5 ? Style::kHot : percent >= 0.5 ? Style::kWarm : Style::kPlain; }

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

}  // namespace sonde::tui
