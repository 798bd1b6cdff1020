// What the browser is made of: a stack of views over one shared session.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/symbols/object.h"
#include "sonde/tui/browser.h"

namespace sonde::tui {

// Views draw between the title, on the first row, and the key hints, on the last.
constexpr int kFirstViewRow = 1;
inline int rows_for_view(const Screen& screen) { return screen.rows() - kFirstViewRow - 1; }

class View {
 public:
  explicit View(Session& session) : session_(session) {}
  virtual ~View() = default;

  // Called before anything else once the profile or the options have changed.
  virtual void rebuild() {}
  virtual void draw(Screen& screen) = 0;
  // False leaves the key to the session.
  virtual bool on_key(int key) = 0;
  virtual std::string hints() const = 0;
  virtual std::string_view help() const { return ""; }
  // A popup has the view below it drawn first, and takes every key.
  virtual bool is_popup() const { return false; }

 protected:
  Session& session_;
  bool closed_ = false;

 private:
  friend class Session;
  bool stale_ = true;
};

class Session {
 public:
  Session(std::unique_ptr<Screen> screen, const profile::Profile& profile, BrowserOptions options);

  const profile::Profile& profile() const { return *profile_; }
  void set_profile(const profile::Profile& profile);
  // Call after changing `options` or `zoom`.
  void changed();
  void push(std::unique_ptr<View> view) { views_.push_back(std::move(view)); }
  // Shown until the next key.
  void say(std::string message) { message_ = std::move(message); }
  bool step(int wait_millis);
  int key_fd() const { return screen_->key_fd(); }

  uint32_t event() const { return options.histogram.event; }
  bool has_stacks() const { return profile().options().stacks && profile().events()[event()].has_stacks; }
  // The command line's filter, narrowed by the zoom.
  replay::Filter filter() const;
  // By context: whether it is of this event and of the threads in view.
  std::vector<bool> contexts_in_view() const;
  // The period that percentages are of, where the filters let `in_view` through.
  uint64_t whole(uint64_t in_view) const { return options.relative ? in_view : profile().totals()[event()].period; }
  // Whether the event is wall-clock or off-CPU time, whose shares mean little without the time itself.
  bool shows_times() const { return profile().events()[event()].has_intervals(); }
  // What follows a share: its time, in a fixed width. Nothing for other events.
  std::string time_beside(uint64_t period) const;
  std::string time_heading() const;

  struct Zoom {
    std::optional<int> tid;
    std::string comm, object;

    bool in_thread() const { return tid || !comm.empty(); }
  };

  BrowserOptions options;
  Zoom zoom;
  std::string search, status;
  std::vector<Notice> notices;

 private:
  View& fresh(size_t index);
  void draw();
  void draw_title();
  void draw_hints();
  bool on_key(int key);
  void on_shared_key(int key, View& view);
  void next_event(bool forwards);

  std::unique_ptr<Screen> screen_;
  const profile::Profile* profile_;
  std::vector<std::unique_ptr<View>> views_;
  std::string message_;
  bool needs_drawing_ = true;
};

// The cursor of a list, and the part of the list that is in view.
struct Scroller {
  // False for a key that does not move the cursor.
  bool on_key(int key, size_t size);
  // Brings the cursor into `rows` rows, and calls `draw(index, row among them)` for each line in view.
  void draw(size_t size, int rows, const std::function<void(size_t, int)>& draw_line);
  // Moves the cursor, and shows what is around it.
  void jump(size_t index);

  size_t cursor = 0, top = 0, page = 1;
  int shift = 0;  // columns scrolled sideways
  bool centre = false;
};

// Writes one line of a scrolled list from left to right. The line under the cursor is all in one style.
class Pen {
 public:
  Pen(Screen& screen, int row, const Scroller& scroller, size_t index);

  void put(std::string_view text, Style style = Style::kPlain, int width = Screen::kOwnWidth);
  void skip(int columns) { column_ += columns; }

 private:
  Screen& screen_;
  int row_, column_;
  bool selected_;
};

inline double percent_of(uint64_t part, uint64_t whole) { return whole ? 100.0 * part / whole : 0; }
// perf's colours: red from 5% and green from 0.5%.
Style heat(double percent);
bool contains_ignoring_case(std::string_view text, std::string_view part);

std::unique_ptr<View> make_table_view(Session& session);
std::unique_ptr<View> make_flame_view(Session& session);

// A function that a view keeps while a live profile is replaced, even by one in which it has no samples.
struct HeldFunction : replay::Function {
  explicit HeldFunction(const replay::Function& function) : Function(function), hold(object->shared_from_this()) {}

  std::shared_ptr<symbols::Object> hold;
};

// These explain instead, where the view cannot be had.
void open_relatives(Session& session, const replay::Function& function);
void open_annotation(Session& session, const replay::Function& function);
using FunctionOpener = void (*)(Session&, const replay::Function&);

struct MenuItem {
  std::string text;
  std::function<void()> choose;
};
void open_menu(Session& session, std::string title, std::vector<MenuItem> items);
void open_prompt(Session& session, std::string question, std::function<void(const std::string&)> answer);
void open_text(Session& session, std::string title, std::string text);

}  // namespace sonde::tui
