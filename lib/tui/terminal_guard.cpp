#include "terminal_guard.h"

#include <unistd.h>

namespace sonde::tui {

TerminalGuard::TerminalGuard() : has_modes_(tcgetattr(STDOUT_FILENO, &modes_) == 0), last_act_([this] { restore(); }) {}

void TerminalGuard::restore() const {
  // If these fail, the terminal has gone and there is nothing left to restore.
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, farewell_.data(), farewell_size_);
  if (has_modes_) tcsetattr(STDOUT_FILENO, TCSANOW, &modes_);
}

void TerminalGuard::add_farewell(std::string_view sequence) {
  // Half of a sequence would be worse than none.
  if (sequence.size() > kLongestFarewell - farewell_size_) return;
  sequence.copy(farewell_.data() + farewell_size_, sequence.size());
  farewell_size_ += sequence.size();
}

}  // namespace sonde::tui
