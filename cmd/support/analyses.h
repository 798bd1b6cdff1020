// `sonde script [record|report] NAME`: records for an analysis, runs it on a recording, or does both.
#pragma once

#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {

// `invocation.operands` starts with "record", "report" or the name. `input` has the options that stood before it.
Result<int> run_analysis(Invocation& invocation, InputOptions input);
void list_analyses(Output& out);

// The user's Python script of that name, or "". They are in sonde/scripts under XDG_CONFIG_HOME or ~/.config.
std::string find_user_script(std::string_view name);

}  // namespace sonde::cmd
