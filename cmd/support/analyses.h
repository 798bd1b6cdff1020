// The options of `sonde script [record|report] NAME`, which records for an analysis, runs it on a recording, or runs it
// live.
#pragma once

#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {

// `invocation.operands` starts with "record", "report" or the name. `input` has the options that stood before it.
Result<int> run_analysis(Invocation& invocation, InputOptions input);

}  // namespace sonde::cmd
