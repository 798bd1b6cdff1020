// ppoll(2) with a timeout in nanoseconds.
#pragma once

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "sonde/base/result.h"
#include "sonde/base/text.h"

namespace sonde {

// How many are ready. 0 too where a signal handler cut the wait short, and after an hour.
inline Result<int> poll_for(std::span<pollfd> watched, uint64_t nanos) {
  constexpr uint64_t kOneHour = 3600 * kNanosPerSecond;
  const uint64_t bounded = std::min(nanos, kOneHour);
  const timespec span{static_cast<time_t>(bounded / kNanosPerSecond), static_cast<long>(bounded % kNanosPerSecond)};
  const int ready = ::ppoll(watched.data(), watched.size(), &span, nullptr);
  if (ready < 0 && errno != EINTR) return system_error(errno, "cannot wait for events");
  return std::max(ready, 0);
}

}  // namespace sonde
