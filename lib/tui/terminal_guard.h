// Puts the terminal back when a signal ends the process, crashes included, and then lets the signal do its work.
#pragma once

#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::tui {

class TerminalGuard {
 public:
  // Remembers the terminal's present modes. Only one may exist at a time.
  TerminalGuard();
  TerminalGuard(const TerminalGuard&) = delete;
  ~TerminalGuard();

  // Adds to the escape sequences that are written on the way out.
  void add_farewell(std::string_view sequence);

 private:
  std::vector<std::pair<int, struct sigaction>> previous_;
};

}  // namespace sonde::tui
