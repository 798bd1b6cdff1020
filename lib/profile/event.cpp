#include "sonde/profile/event.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include "sonde/base/text.h"

namespace sonde::profile {
namespace {

// For three significant digits, once rounded.
int decimals_for(double value) {
  constexpr double kRoundsToTen = 9.995, kRoundsToHundred = 99.95;
  if (std::abs(value) >= kRoundsToHundred) return 0;
  return std::abs(value) >= kRoundsToTen ? 1 : 2;
}

}  // namespace

std::string Event::key() const {
  const size_t colon = name.rfind(':');
  if (colon == std::string::npos || name.find_first_not_of("ukhIGHpPSDWe", colon + 1) != std::string::npos) return name;
  std::string modes;
  for (const char mode : {'u', 'k', 'h'})
    if (name.find(mode, colon) != std::string::npos) modes += mode;
  return name.substr(0, colon) + (modes.empty() ? "" : ":" + modes);
}

std::optional<Event::OnCore> Event::on_core() const {
  std::string_view modifiers = name;
  const std::string_view pmu = take_until(modifiers, '/');
  std::string_view terms = take_until(modifiers, '/');
  const std::string_view event = take_until(terms, ',');
  const bool is_core = pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
  // One number may mean different things on each.
  if (!is_core || event.empty() || event.find('=') != std::string_view::npos) return std::nullopt;
  const std::string_view colon = modifiers.empty() || modifiers.starts_with(':') ? "" : ":";
  return OnCore{std::string(pmu), fmt::format("{}{}{}", event, colon, modifiers)};
}

std::string Event::format(double weight) const {
  constexpr std::array kTimes = {" ns", " us", " ms", " s"}, kCounts = {"", " k", " M", " G"};
  constexpr double kStep = 1000, kRoundsToStep = 999.5;
  size_t step = 0;
  for (; step + 1 < kTimes.size() && std::abs(weight) >= kRoundsToStep; ++step) weight /= kStep;
  return fmt::format("{:.{}f}{}", weight, step == 0 ? 0 : decimals_for(weight), (in_nanos() ? kTimes : kCounts)[step]);
}

}  // namespace sonde::profile
