// What the browser draws on and reads keys from: the terminal, or in tests a grid in memory.
#pragma once

#include <memory>
#include <string>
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
  kWaiting,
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
  kLastByteKey = 255,
  kUp,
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
  static constexpr int kOwnWidth = -1;

  Screen() = default;
  Screen(const Screen&) = delete;
  virtual ~Screen() = default;

  virtual int rows() const = 0;
  virtual int columns() const = 0;
  static int width_of(std::string_view text);

  virtual void begin_frame() = 0;
  // Makes `text` printable and clips it to the screen; `column` may be negative. With a `width`, pads or cuts it to
  // that. Returns the column after it.
  int put(int row, int column, std::string_view text, Style style = Style::kPlain, int width = kOwnWidth);
  // Blanks what is inside it.
  virtual void draw_border(int top, int left, int height, int width) = 0;
  virtual void end_frame() = 0;

  virtual int key_fd() const = 0;
  // kInterrupt also when the terminal has gone.
  virtual int read_key(int wait_millis) = 0;

 private:
  // The text is printable, and fits.
  virtual void show(int row, int column, std::wstring_view text, Style style) = 0;
};

// Whether standard output is a terminal that can be drawn on, with keys to read.
bool terminal_is_usable();
// The terminal is put back on destruction, and by any signal that ends the process.
Result<std::unique_ptr<Screen>> open_terminal();

}  // namespace sonde::tui
