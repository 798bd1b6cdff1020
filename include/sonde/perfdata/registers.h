// perf's names for the bits of attr.sample_regs_user and attr.sample_regs_intr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::perfdata {

// By bit, and empty for an architecture that we do not know. `arch` is as in uname.
std::vector<std::string> register_names(std::string_view arch);

}  // namespace sonde::perfdata
