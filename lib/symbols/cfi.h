// Reduces DWARF call-frame information to the unwinder's rules.
#pragma once

#include <optional>

#include "sonde/unwind/rule.h"

struct Dwarf_CFI_s;

namespace sonde::symbols {

// None where `cfi` is null or does not cover the address, and where its rule is beyond us.
std::optional<unwind::Rule> rule_from_cfi(Dwarf_CFI_s* cfi, unwind::Arch arch, uint64_t address);

}  // namespace sonde::symbols
