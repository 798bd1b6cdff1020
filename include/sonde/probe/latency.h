// `sonde ftrace latency -x`: how long a program's functions take.
#pragma once

#include <string>

#include "sonde/base/console.h"
#include "sonde/tracefs/function_run.h"

namespace sonde::probe {

// Refuses what only the kernel's tracer can do. Returns the command's exit status.
Result<int> run_latency(const std::string& program, const tracefs::FunctionRequest& request, Console& console);

}  // namespace sonde::probe
