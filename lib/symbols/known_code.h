// Unwind rules for the code that toolchains leave without call-frame information.
#pragma once

#include <optional>

#include "sonde/symbols/elf_file.h"
#include "sonde/unwind/rule.h"

namespace sonde::symbols {

// Where it has CFI at all, a signal trampoline's can be incomplete, so this comes first.
std::optional<unwind::Rule> signal_trampoline_rule(const ElfFile& file, unwind::Arch arch, uint64_t address);
// PLT stubs, entry points, and the gap in clone().
std::optional<unwind::Rule> rule_without_cfi(const ElfFile& file, unwind::Arch arch, uint64_t offset, uint64_t address);

}  // namespace sonde::symbols
