// The user's own Python scripts, which `sonde script` runs by name.
#pragma once

#include <string>
#include <string_view>

#include "sonde/base/output.h"

namespace sonde::script {

// sonde/scripts under XDG_CONFIG_HOME or ~/.config.
std::string user_script_folder();
// The path of the script of that name, with or without ".py", or "". After `folder` come perf's own, where
// PERF_EXEC_PATH says where those are.
std::string find_user_script(std::string_view name, const std::string& folder = user_script_folder());
// The built-in analyses and the user's scripts, each with a line about it.
void list_analyses(Output& out, const std::string& folder = user_script_folder());

}  // namespace sonde::script
