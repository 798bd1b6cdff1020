// Rules for the code that toolchains leave without call-frame information.
#pragma once

#include <optional>

#include "sonde/symbols/elf_file.h"
#include "sonde/unwind/unwinder.h"

namespace sonde::unwind {

// Where it has CFI at all, a signal trampoline's can be incomplete, so this comes first.
std::optional<Rule> signal_trampoline_rule(const symbols::ElfFile& file, Arch arch, uint64_t address);
// PLT stubs, entry points, and the gap in clone().
std::optional<Rule> rule_without_cfi(const symbols::ElfFile& file, Arch arch, uint64_t offset, uint64_t address);

}  // namespace sonde::unwind
