#include "sonde/timeline/load_meter.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::timeline {

std::vector<std::pair<uint32_t, unsigned>> LoadMeter::measure(std::string_view proc_stat) {
  constexpr std::string_view kPrefix = "cpu";
  // The columns after kStolen are guests' time, which those before it include.
  constexpr size_t kIdle = 4, kWaitingForIo = 5, kStolen = 8;
  std::vector<std::pair<uint32_t, unsigned>> loads;
  for (const std::string_view line : split(proc_stat, '\n')) {
    if (!line.starts_with(kPrefix)) break;
    const auto words = split(line, ' ');
    const auto cpu = parse_integer<uint32_t>(words[0].substr(kPrefix.size()));
    if (!cpu) continue;
    Ticks now;
    for (size_t i = 1; i < words.size() && i <= kStolen; ++i) {
      const uint64_t ticks = parse_integer<uint64_t>(words[i]).value_or(0);
      now.all += ticks;
      if (i != kIdle && i != kWaitingForIo) now.busy += ticks;
    }
    Ticks& before = ticks_[*cpu];
    if (before.all != 0 && now.all > before.all && now.busy >= before.busy)
      loads.emplace_back(*cpu, std::min<uint64_t>(100, (now.busy - before.busy) * 100 / (now.all - before.all)));
    before = now;
  }
  return loads;
}

}  // namespace sonde::timeline
