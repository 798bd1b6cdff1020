// Source lines and inlined calls from DWARF. Only the compilation units that are asked about get parsed, and threads
// that ask about one file take turns.
#pragma once

#include <memory>

#include "dwarf_search.h"
#include "sonde/symbols/debug_info.h"

namespace sonde::symbols {

// Null where the file has no DWARF. It must outlive the result.
std::unique_ptr<DebugInfo> read_dwarf(const ElfFile& file, DwarfSearch search);
// It knows nothing, and has `cause` as its problem.
std::unique_ptr<DebugInfo> unreadable_dwarf(Error cause);

}  // namespace sonde::symbols
