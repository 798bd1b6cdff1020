// Where sleeping threads wait in the kernel. Only root may know, and the kernel says it by names.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/capture/target.h"

namespace sonde::record {

// The text of kallsyms, which takes tens of milliseconds to read. Empty where the stacks could not be read anyway.
std::string kallsyms_for_stacks();
// The text of /proc/PID/task/TID/stack, or "".
std::string read_kernel_stack(const capture::Thread& thread);
// The addresses in each of those texts, leaf first. A stack ends before a function that `kallsyms` does not have.
std::vector<std::vector<uint64_t>> kernel_stack_addresses(std::span<const std::string> stacks,
                                                          std::string_view kallsyms);

}  // namespace sonde::record
