// Which files a command reads.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/result.h"

namespace sonde::cmd {

// Where none is named: "-" if standard input brings one, else perf.data. It waits for a pipe's first byte or its end.
std::string default_input(const Console& console);
// Those named, or the default, with the recordings in each folder in place of it. An agent's folder, or one with only
// such folders in it, stays as it is.
Result<std::vector<std::string>> chosen_inputs(const std::vector<std::string>& named, const Console& console);
// The same for what cannot merge.
Result<std::string> sole_input(const std::vector<std::string>& named, const Console& console);
// Of one of those.
bool is_agent_input(const std::string& path);
// For what needs each sample by itself.
Status refuse_agent_folder(const std::string& path);

}  // namespace sonde::cmd
