// The text of `perf script` as a profile.
#pragma once

#include <string>
#include <string_view>

#include "sonde/import/script_reader.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/options.h"

namespace sonde::importers {

struct ScriptProfile {
  profile::Profile profile;
  ScriptRemainder remainder;  // points into the text
  uint64_t samples = 0;       // before the filters
  bool only_tracepoints = true;
};

// Of `options` the filters and max_stack apply, and `time_ranges` is the text of --time. Fails where a filter needs a
// column that the text lacks.
Result<ScriptProfile> count_script(std::string_view text, const std::string& name, const profile::ProfileOptions& keep,
                                   const replay::ReplayOptions& options, std::string_view time_ranges = "");

}  // namespace sonde::importers
