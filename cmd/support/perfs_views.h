// perf's scripts `flamegraph` and `gecko`, which in sonde are the commands flamegraph and convert.
#pragma once

#include "support/command.h"

namespace sonde::cmd {

// Whether the operands of `script` are "[record|report] flamegraph|gecko ...".
bool names_perfs_view(const std::vector<std::string>& operands);
// `inputs` are those of an -i before the operands.
Result<int> run_perfs_view(Invocation& invocation, const std::vector<std::string>& inputs);

}  // namespace sonde::cmd
