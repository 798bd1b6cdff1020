#include "sonde/base/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde {

uint64_t monotonic_nanos() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

Progress::Progress(std::string label, uint64_t total)
    : label_(std::move(label)),
      total_(total),
      next_draw_(monotonic_nanos() + kNanosPerSecond),
      on_terminal_(::isatty(STDERR_FILENO)) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::update(uint64_t done) {
  if (!on_terminal_ || monotonic_nanos() < next_draw_) return;
  next_draw_ = monotonic_nanos() + kNanosPerSecond / 10;
  drawn_ = true;
  std::string state = format_size(done);
  if (total_) {
    constexpr int kWidth = 30;
    const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
    state =
        fmt::format("[{:<{}}] {:3.0f}%", std::string(static_cast<size_t>(share * kWidth), '#'), kWidth, share * 100);
  }
  std::fputs(fmt::format("\r{} {}\033[K", printable(label_), state).c_str(), stderr);
}

}  // namespace sonde
