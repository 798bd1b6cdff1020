// Menus, questions and pages of text, shown over a view.
#include <algorithm>

#include "sonde/base/text.h"
#include "view.h"

namespace sonde::tui {
namespace {

struct Area {
  int top, left, rows, columns;
};

// A titled frame in the middle of the screen. Returns the room in it, which may be less than was asked for.
Area draw_popup_frame(Screen& screen, std::string_view title, int rows, int columns) {
  rows = std::max(1, std::min(rows, screen.rows() - 4));
  columns = std::max(1, std::min(std::max(columns, Screen::width_of(title) + 2), screen.columns() - 4));
  const Area area{(screen.rows() - rows) / 2, (screen.columns() - columns) / 2, rows, columns};
  screen.frame(area.top - 1, area.left - 2, rows + 2, columns + 4);
  screen.put(area.top - 1, area.left, fmt::format(" {} ", title), Style::kHeading,
             std::min(columns, Screen::width_of(title) + 2));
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
    const Area area = draw_popup_frame(screen, title_, 1, std::max(50, Screen::width_of(text_) + 1));
    const int overflow = std::max(0, Screen::width_of(text_) + 1 - area.columns);
    screen.put(area.top, screen.put(area.top, area.left - overflow, text_), " ", Style::kSelected);
  }

  bool on_key(int key) override {
    closed_ = key == kEnter || key == kEscape;
    if (key == kEnter) answer_(text_);
    if (key == kBackspace) {
      while (!text_.empty() && (text_.back() & 0xc0) == 0x80) text_.pop_back();
      if (!text_.empty()) text_.pop_back();
    } else if (key >= ' ' && key < 256) {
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
    const std::vector<std::string_view> lines = wrapped(std::clamp(screen.columns() - 4, 8, 110));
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
  std::vector<std::string_view> wrapped(size_t width) const {
    std::vector<std::string_view> lines;
    for (std::string_view rest = text_; !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      while (line.size() > width) {
        size_t end = line.rfind(' ', width);
        if (end == std::string_view::npos || end < width / 2)
          for (end = width; end > width - 3 && (line[end] & 0xc0) == 0x80;) --end;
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
