// What a profile's weights measure.
#pragma once

#include <optional>
#include <string>

namespace sonde::profile {

struct Event {
  enum class Unit { kCount, kCpuNanos, kOffCpuNanos, kWallNanos };

  std::string name;
  Unit unit = Unit::kCount;
  bool has_stacks = true;
  bool has_periods = true;  // text may lack them, and then each sample weighs 1

  bool in_nanos() const { return unit != Unit::kCount; }
  // Whether a sample stands for the time that led up to it, which may be long.
  bool has_intervals() const { return unit == Unit::kOffCpuNanos || unit == Unit::kWallNanos; }
  // Without the modifiers that leave the cost the same, so that "cycles:ppp" merges with "cycles".
  std::string key() const;
  // Of "cpu_atom/cycles/u", "cpu_atom" and "cycles:u". None for an event that is not of one type of core.
  struct OnCore {
    std::string core_type, name;
  };
  std::optional<OnCore> on_core() const;
  // "1.25 s" or "3.40 G".
  std::string format(double weight) const;
};

}  // namespace sonde::profile
