// Turns signals into a descriptor for a poll loop, so that no handler and no global flag is needed.
#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

class SignalWatcher {
 public:
  // Blocks the signals in this thread, and in threads started later, until destroyed.
  static Result<SignalWatcher> create(const std::vector<int>& signals);
  SignalWatcher(SignalWatcher&&) noexcept = default;
  ~SignalWatcher();

  int fd() const { return fd_.get(); }
  // The next pending signal. Never waits.
  std::optional<int> take();

 private:
  SignalWatcher() = default;

  UniqueFd fd_;
  sigset_t previous_{};
};

}  // namespace sonde
