// A JIT's function as an ELF file of its own, for readers that know no jitdumps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::symbols {

// Where its code is, in the file and by its symbol.
constexpr uint64_t kJitImageCodeOffset = 0x80;

// 64-bit, in this machine's byte order. `machine` is as in ELF.
std::string make_jit_image(std::string_view name, std::string_view code, uint16_t machine);

}  // namespace sonde::symbols
