#include "terminal_guard.h"

#include <termios.h>
#include <unistd.h>

namespace sonde::tui {
namespace {

constexpr size_t kLongestFarewell = 256;

// A signal handler can reach nothing but static storage.
struct {
  termios modes;
  bool has_modes;
  char farewell[kLongestFarewell];
  size_t farewell_size;
} saved_terminal;

void restore_terminal_and_die(int signal) {
  // If these fail, the terminal has gone and there is nothing left to restore.
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, saved_terminal.farewell, saved_terminal.farewell_size);
  if (saved_terminal.has_modes) tcsetattr(STDOUT_FILENO, TCSANOW, &saved_terminal.modes);
  raise(signal);
}

}  // namespace

TerminalGuard::TerminalGuard() {
  saved_terminal = {};
  saved_terminal.has_modes = tcgetattr(STDOUT_FILENO, &saved_terminal.modes) == 0;
  struct sigaction action {};
  action.sa_handler = restore_terminal_and_die;
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGABRT, SIGSEGV,
                           SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    struct sigaction previous {};
    if (sigaction(signal, nullptr, &previous) != 0 || previous.sa_handler == SIG_IGN) continue;
    if (sigaction(signal, &action, nullptr) == 0) previous_.emplace_back(signal, previous);
  }
}

TerminalGuard::~TerminalGuard() {
  for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
}

void TerminalGuard::add_farewell(std::string_view sequence) {
  // Half of a sequence would be worse than none.
  if (sequence.size() > kLongestFarewell - saved_terminal.farewell_size) return;
  sequence.copy(saved_terminal.farewell + saved_terminal.farewell_size, sequence.size());
  saved_terminal.farewell_size += sequence.size();
}

}  // namespace sonde::tui
