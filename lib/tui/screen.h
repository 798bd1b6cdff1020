// The terminal, through ncurses, whose macros and global state stay behind this class.
#pragma once

#include <memory>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde::tui {

enum class Style {
  kPlain,
  kBar,
  kHeading,
  kSelected,
  kFaint,
  kHot,
  kWarm,
  kSource,
  kWarning,
  // The boxes of a flame graph.
  kUser1,
  kUser2,
  kUser3,
  kKernel1,
  kKernel2,
  kInlined,
  kJit,
  kThread,
  kMatch,
};

// Other keys are their bytes.
enum Key : int {
  kNoKey = -1,
  kInterrupt = 3,
  kTab = '\t',
  kEnter = '\n',
  kEscape = 27,
  kBackspace = 127,
  kUp = 256,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kHome,
  kEnd,
  kBackTab,
  kHelp,
  kRedraw,
};

class Screen {
 public:
  // The terminal is put back on destruction, and by any signal that ends the process.
  static Result<std::unique_ptr<Screen>> open();
  Screen(const Screen&) = delete;
  ~Screen();

  int rows() const;
  int columns() const;
  static int width_of(std::string_view text);

  void begin_frame();
  // Makes `text` printable and clips it to the screen; `column` may be negative. With a `width`, pads or cuts it to
  // that. Returns the column after it.
  int put(int row, int column, std::string_view text, Style style = Style::kPlain, int width = -1);
  // A border, with nothing inside it.
  void frame(int top, int left, int height, int width);
  void end_frame();

  int key_fd() const;
  // kInterrupt also when the terminal has gone.
  int read_key(int wait_millis);

 private:
  struct State;
  explicit Screen(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace sonde::tui
