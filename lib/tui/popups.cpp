// Menus, questions and pages of text, shown over a view.
#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/base/utf8.h"
#include "view.h"

namespace sonde::tui {
namespace {

// What a popup's border and margins add to its content, on each side.
constexpr int kBorderRows = 1, kBorderColumns = 2;

struct Area {
  int top, left, rows, columns;
};

// A titled frame in the middle of the screen. Returns the room in it, which may be less than was asked for.
Area draw_popup_frame(Screen& screen, std::string_view title, int rows, int columns) {
  const std::string heading = fmt::format(" {} ", title);
  const int heading_width = Screen::width_of(heading);
  rows = std::max(1, std::min(rows, rows_for_view(screen) - 2 * kBorderRows));
  columns = std::max(1, std::min(std::max(columns, heading_width), screen.columns() - 2 * kBorderColumns));
  const Area area{(screen.rows() - rows) / 2, (screen.columns() - columns) / 2, rows, columns};
  const int top = area.top - kBorderRows;
  screen.draw_border(top, area.left - kBorderColumns, rows + 2 * kBorderRows, columns + 2 * kBorderColumns);
  screen.put(top, area.left, heading, Style::kHeading, std::min(columns, heading_width));
  return area;
}

class Popup : public View {
 public:
  Popup(Session& session, std::string title) : View(session), title_(std::move(title)) {}
  bool is_popup() const override { return true; }

 protected:
  std::string title_;
};

class MenuPopup : public Popup {
 public:
  MenuPopup(Session& session, std::string title, std::vector<MenuItem> items)
      : Popup(session, std::move(title)), items_(std::move(items)) {}

  void draw(Screen& screen) override {
    int width = 0;
    for (const MenuItem& item : items_) width = std::max(width, Screen::width_of(item.text));
    const Area area = draw_popup_frame(screen, title_, items_.size(), width);
    scroller_.draw(items_.size(), area.rows, [&](size_t index, int row) {
      screen.put(area.top + row, area.left, items_[index].text,
                 index == scroller_.cursor ? Style::kSelected : Style::kPlain, area.columns);
    });
  }

  bool on_key(int key) override {
    const bool chosen = key == kEnter || key == kRight;
    closed_ = chosen || key == kEscape || key == kLeft || key == 'q';
    if (chosen) items_[scroller_.cursor].choose();
    return closed_ || scroller_.on_key(key, items_.size());
  }

  std::string hints() const override { return "Enter choose  Esc cancel"; }

 private:
  std::vector<MenuItem> items_;
  Scroller scroller_;
};

class PromptPopup : public Popup {
 public:
  PromptPopup(Session& session, std::string question, std::function<void(const std::string&)> answer)
      : Popup(session, std::move(question)), answer_(std::move(answer)) {}

  void draw(Screen& screen) override {
    constexpr int kLeastColumns = 50;
    const int width = Screen::width_of(text_) + 1;  // with the cursor
    const Area area = draw_popup_frame(screen, title_, 1, std::max(kLeastColumns, width));
    const int overflow = std::max(0, width - area.columns);
    const int cursor = screen.put(area.top, area.left - overflow, text_);
    screen.put(area.top, cursor, " ", Style::kSelected);
  }

  bool on_key(int key) override {
    closed_ = key == kEnter || key == kEscape;
    if (key == kEnter) answer_(text_);
    if (key == kBackspace) {
      while (!text_.empty() && is_utf8_continuation(text_.back())) text_.pop_back();
      if (!text_.empty()) text_.pop_back();
    } else if (key >= ' ' && key <= kLastByteKey) {
      text_ += static_cast<char>(key);
    }
    return true;
  }

  std::string hints() const override { return "Enter accept  Esc cancel"; }

 private:
  std::function<void(const std::string&)> answer_;
  std::string text_;
};

class TextPopup : public Popup {
 public:
  TextPopup(Session& session, std::string title, std::string text)
      : Popup(session, std::move(title)), text_(std::move(text)) {}

  void draw(Screen& screen) override {
    constexpr int kNarrowest = 8, kWidest = 110;
    const std::vector<std::string_view> lines =
        wrapped(std::clamp(screen.columns() - 2 * kBorderColumns, kNarrowest, kWidest));
    int width = 0;
    for (const std::string_view line : lines) width = std::max(width, Screen::width_of(line));
    const Area area = draw_popup_frame(screen, title_, lines.size(), width);
    scroller_.page = area.rows;
    positions_ = std::max<int>(0, std::ssize(lines) - area.rows) + 1;
    scroller_.cursor = std::min(scroller_.cursor, positions_ - 1);
    for (int row = 0; row < area.rows && scroller_.cursor + row < lines.size(); ++row)
      screen.put(area.top + row, area.left, lines[scroller_.cursor + row], Style::kPlain, area.columns);
    if (scroller_.cursor + 1 < positions_) screen.put(area.top + area.rows, area.left, " more below ", Style::kHeading);
  }

  bool on_key(int key) override {
    closed_ = !scroller_.on_key(key, positions_);
    return true;
  }

  std::string hints() const override { return "Up and Down scroll  any other key closes"; }

 private:
  // At a space, unless that would leave half of the line empty; then between two characters.
  static size_t place_to_break(std::string_view line, size_t width) {
    constexpr size_t kMostContinuations = 3;
    const size_t space = line.rfind(' ', width);
    if (space != std::string_view::npos && space >= width / 2) return space;
    size_t end = width;
    while (end > width - kMostContinuations && is_utf8_continuation(line[end])) --end;
    return end;
  }

  std::vector<std::string_view> wrapped(size_t width) const {
    std::vector<std::string_view> lines;
    for (std::string_view rest = text_; !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      while (line.size() > width) {
        const size_t end = place_to_break(line, width);
        lines.push_back(line.substr(0, end));
        line = trim(line.substr(end));
      }
      lines.push_back(line);
    }
    return lines;
  }

  std::string text_;
  Scroller scroller_;  // its cursor is the first line in view
  size_t positions_ = 1;
};

}  // namespace

void open_menu(Session& session, std::string title, std::vector<MenuItem> items) {
  session.push(std::make_unique<MenuPopup>(session, std::move(title), std::move(items)));
}

void open_prompt(Session& session, std::string question, std::function<void(const std::string&)> answer) {
  session.push(std::make_unique<PromptPopup>(session, std::move(question), std::move(answer)));
}

void open_text(Session& session, std::string title, std::string text) {
  session.push(std::make_unique<TextPopup>(session, std::move(title), std::move(text)));
}

}  // namespace sonde::tui
