// Variables and their types, from DWARF.
#pragma once

#include "dwarf_code.h"
#include "scope.h"
#include "sonde/symbols/program_file.h"

namespace sonde::probe {

// The type of a variable, a member or a function's result.
TypeRef type_of(Dwarf_Die die);
// Sets the result and the globals, and but for a return the variables, as they are at the address.
void describe_from_dwarf(const symbols::ProgramFile& file, const FunctionCopy& copy, uint64_t address, Scope& scope);
// Whether the function's parameters are described only where its prologue puts them, as without optimisation.
bool spills_parameters(const symbols::ProgramFile& file, const FunctionCopy& copy);

}  // namespace sonde::probe
