// Unwind rules from Go's table.
#pragma once

#include <optional>

#include "sonde/symbols/go_table.h"
#include "sonde/unwind/rule.h"

namespace sonde::symbols {

// None outside Go's functions.
std::optional<unwind::Rule> go_rule(const GoTable& table, unwind::Arch arch, uint64_t address);

}  // namespace sonde::symbols
