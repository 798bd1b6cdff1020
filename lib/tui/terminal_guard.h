// Puts the terminal back when the process ends suddenly, crashes included.
#pragma once

#include <termios.h>

#include <array>
#include <atomic>
#include <string_view>

#include "sonde/base/ending.h"

namespace sonde::tui {

class TerminalGuard {
 public:
  // Remembers the terminal's present modes.
  TerminalGuard();

  // Adds to the escape sequences that are written on the way out.
  void add_farewell(std::string_view sequence);

 private:
  static constexpr size_t kLongestFarewell = 256;

  void restore() const;

  termios modes_{};
  bool has_modes_;
  std::array<char, kLongestFarewell> farewell_{};
  std::atomic<size_t> farewell_size_ = 0;
  LastAct last_act_;
};

}  // namespace sonde::tui
