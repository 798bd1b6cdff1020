// Finding a symbol by its name, data too.
#pragma once

#include <optional>
#include <string_view>

#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

// One that the file defines: among its dynamic symbols, or for a static program in its symbol table. It looks at every
// entry, so ask once for each file.
std::optional<Symbol> find_export(const ElfFile& file, std::string_view name);

}  // namespace sonde::symbols
