// Runs a config's data sources from start to end, in this process.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/perfetto/config.h"

namespace sonde::perfetto {

struct RecorderOptions {
  std::string output;                  // "-" is standard output
  std::vector<std::string> command;    // may be empty
  std::string producer;                // our name and version
  std::function<Status()> on_started;  // every source is running
};

// Returns the command's exit status. The file is whole before tracefs is put back, which is the slower of the two.
// Losses are reported on the console.
Result<int> record_trace(const Config& config, const RecorderOptions& options, const Console& console);

}  // namespace sonde::perfetto
