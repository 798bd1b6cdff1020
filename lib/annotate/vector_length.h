// Capstone lacks many AVX-512 instructions, which the C library's string functions are full of. VEX and EVEX encodings
// are regular enough to measure without knowing them, and that keeps the instructions that follow right.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace sonde::annotate {

// Of the x86-64 instruction that `code` starts with, where that is VEX or EVEX and has an operand byte.
std::optional<size_t> vector_instruction_length(std::string_view code);

}  // namespace sonde::annotate
