// The parameters of Linux's system calls, under the kernel's names for them.
#pragma once

#include <string_view>

namespace sonde::trace {

// A call is "NAME PARAMETER...", and ends at a semicolon or a newline. A parameter is NAME or NAME:TYPE, and the one
// named "=" is the result. The types are in call_table.cpp; one in capitals is a set in value_names.cpp.
std::string_view signature_text();
// Those that differ for a 32-bit program, or that only such programs have.
std::string_view narrow_signature_text();

}  // namespace sonde::trace
