#include "sonde/base/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>

namespace sonde {

Result<SignalWatcher> SignalWatcher::create(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  SignalWatcher watcher;
  watcher.fd_.reset(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!watcher.fd_) return system_error(errno, "cannot watch for signals");
  ::pthread_sigmask(SIG_BLOCK, &set, &watcher.previous_);
  return watcher;
}

SignalWatcher::~SignalWatcher() {
  if (!fd_) return;
  // A second Ctrl-C during clean-up would otherwise kill us as soon as it is unblocked.
  while (take()) continue;
  ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

std::optional<int> SignalWatcher::take() {
  signalfd_siginfo info{};
  if (::read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

}  // namespace sonde
