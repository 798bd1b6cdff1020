// System calls by number, taken at build time from the kernel's headers.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace sonde::script {

// For a recording's arch. Empty for a machine whose numbers we do not have.
std::map<int64_t, std::string_view> syscall_names(std::string_view arch);
// Those of 32-bit programs on this machine. Empty but on x86-64.
std::map<int64_t, std::string_view> narrow_syscall_names();

}  // namespace sonde::script
