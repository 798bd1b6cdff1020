// Registers and calling conventions of x86-64 and AArch64. Other machines have none here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/probe/fetch.h"

namespace sonde::probe {

bool has_known_registers(uint16_t machine);
// Takes any of its widths' names, with or without '%': "di", "rdi", "edi", "dil", "x0", "w0".
std::optional<unsigned> register_number(std::string_view name, uint16_t machine);
// As tracefs has it. Nothing for one that a probe cannot read, such as those for floating point.
std::optional<std::string> register_name(unsigned number, uint16_t machine);
// In the kernel's pt_regs, for one that has a name.
uint16_t register_offset(unsigned number, uint16_t machine);

unsigned stack_pointer(uint16_t machine);
unsigned program_counter(uint16_t machine);
unsigned result_register(uint16_t machine);
// At a function's first instruction, where all arguments before it are integers or pointers. It counts from 0.
Fetch argument_at_entry(unsigned position, uint16_t machine);

}  // namespace sonde::probe
