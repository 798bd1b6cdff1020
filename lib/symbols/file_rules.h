// The unwind rule at one address of an ELF file.
#pragma once

#include "cfi.h"
#include "sonde/symbols/frame_rules.h"

namespace sonde::symbols {

// From the first of these that has one: the code itself for a signal trampoline, Go's tables, .eh_frame, .debug_frame,
// what we know of PLT stubs and entry points, and the instructions. The object must have an elf() of that machine.
unwind::Rule rule_in_file(const Object& object, unwind::Arch arch, uint64_t address, unwind::Query query,
                          ExpressionStore& store);
// The same as FrameRules::rows_in(), in addresses.
std::vector<FrameRules::Row> rows_in_file(const Object& object, unwind::Arch arch, unwind::Code::Span addresses,
                                          ExpressionStore& store);

}  // namespace sonde::symbols
