// What the agent's profiles say of themselves, in comments of the form "sonde.NAME=VALUE". sonde-agent(1) lists them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/replay/options.h"

namespace sonde::importers {

// The file of the mapping of all generated code that has no source file. It has no process id, so that processes merge.
constexpr std::string_view kAnyJit = "[JIT]";

struct PprofNotes {
  // It changes only where an older reader would get wrong figures.
  static constexpr uint64_t kFormat = 1;

  std::vector<std::string> comments() const;
  // Adds a profile's counts to ours, and passes over other comments. Fails for a newer format.
  Status add(std::span<const std::string_view> comments);

  std::string version, unwinder;
  replay::Losses losses;
  uint64_t unsampled_millis = 0;
};

// What has been lost between two readings of one replay's counts.
replay::Losses losses_between(replay::Losses earlier, replay::Losses later);

}  // namespace sonde::importers
