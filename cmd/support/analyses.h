// The options of `sonde script [record|report] NAME`, which records for an analysis, runs it on a recording, or runs it
// live.
#pragma once

#include "sonde/script/user_scripts.h"  // SHIM
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {

// `invocation.operands` starts with "record", "report" or the name. `input` has the options that stood before it.
Result<int> run_analysis(Invocation& invocation, InputOptions input);

using script::find_user_script;  // SHIM
using script::list_analyses;     // SHIM

}  // namespace sonde::cmd
