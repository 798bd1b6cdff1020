// Which event and functions `sonde annotate` shows.
#pragma once

#include <string>
#include <vector>

#include "sonde/profile/profile.h"
#include "sonde/replay/filter.h"

namespace sonde::annotate {

struct Wanted {
  std::string event;         // empty for the first that has samples
  std::string symbol;        // mangled or not; empty for all that have samples
  double percent_limit = 0;  // without a symbol
  replay::Filter filter;
};

struct Choice {
  uint32_t event;
  std::vector<replay::FunctionId> functions;  // heaviest first; never empty
};

// Fails, saying what there is, where nothing is as wanted.
Result<Choice> choose(const profile::Profile& profile, const Wanted& wanted);

}  // namespace sonde::annotate
