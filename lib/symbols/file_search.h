// Where an object's files can be: its recorded path, the build-id cache, debug folders and debuginfod.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

// The path of an entry's file in the build-id cache, or "" where there is none.
std::string cached_path(const SearchOptions& options, std::string_view build_id, std::string_view role);

// Null unless the file opens and has that build id.
std::unique_ptr<ElfFile> open_with_build_id(const std::string& path, std::string_view build_id);

// The separate file with the symbols and DWARF of `path`. `binary` is that file itself. Null where there is none, and
// an error where the only ones are damaged or of another build.
Result<std::unique_ptr<ElfFile>> find_debug_file(const SearchOptions& options, const std::string& path,
                                                 const ElfFile& binary);

// The small symbol table that some distributions keep, xz-compressed, in .gnu_debugdata. Null where it is absent or
// damaged: either way the program is reported as stripped.
std::unique_ptr<ElfFile> mini_debug_info(const ElfFile& binary);

// Names the servers; with no `urls`, those in DEBUGINFOD_URLS stay. The client reads only the environment.
Status configure_debuginfod(const std::string& urls);

enum class Artifact { kExecutable, kDebugInfo };
// Asks the servers in DEBUGINFOD_URLS, and returns the path of the downloaded file. One that does not answer within
// DEBUGINFOD_TIMEOUT is not asked again by this process.
Result<std::string> fetch_from_debuginfod(Artifact artifact, std::string_view build_id, std::string_view name);

}  // namespace sonde::symbols
