// The values of the options that ask for branches and registers in each sample.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde::capture {

// perf's -j, as in "any_call,u". Gives attr.branch_sample_type.
Result<uint64_t> parse_branch_filter(std::string_view text);
// "ax,sp", or "" for all that this machine can sample. Gives the mask.
Result<uint64_t> parse_registers(std::string_view text);
// Their names, with spaces between.
std::string available_registers();

}  // namespace sonde::capture
