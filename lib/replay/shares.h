// How large a shortcoming is, as a part of 1, and how loudly that is said.
#pragma once

#include <fmt/core.h>

#include <string>

namespace sonde::replay {

// Below the first, only -v and JSON tell of it. From the second on it is a warning, and between them a note.
constexpr double kMinorShare = 0.005, kWarningShare = 0.01;

inline std::string format_share(double share) {
  constexpr double kRoundsToZero = 0.005;
  const double percent = 100 * share;
  return percent < kRoundsToZero ? "<0.01%" : fmt::format("{:.2f}%", percent);
}

}  // namespace sonde::replay
