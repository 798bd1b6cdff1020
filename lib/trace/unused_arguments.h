// The calls that take more or fewer arguments, depending on what they are asked to do.
#pragma once

#include "sonde/trace/call_table.h"

namespace sonde::trace {

// Null for a call that uses all of its own.
UnusedArguments unused_arguments_of(std::string_view call);

}  // namespace sonde::trace
