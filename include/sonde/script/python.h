// Runs Python scripts written for perf. libpython is loaded when one is run, so sonde starts without it.
#pragma once

#include <string>
#include <vector>

#include "sonde/replay/recording.h"

namespace sonde::script {

// `arguments` is the script's sys.argv, its path first. Returns the exit status: 1 after an exception, whose traceback
// has been printed. Once per process, as Python allows.
Result<int> run_python_script(const std::vector<std::string>& arguments, replay::Recording& recording, bool inlined);

// A script that prints every field of the recording's events.
std::string starter_script(replay::Replay& replay);

}  // namespace sonde::script
