// Where the files can be that a program's DWARF refers to. Each is checked by an id, so any place may be tried.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

// What a .dwo or a .dwp is known by in a build-id cache.
std::string split_dwarf_key(uint64_t id);

struct DwarfSearch {
  // These give the paths at which there is a file, the most likely first.
  std::vector<std::string> packages(uint64_t package_id) const;
  // `name` and `build_folder` are as the compiler recorded them.
  std::vector<std::string> unit_files(uint64_t unit_id, std::string_view name, std::string_view build_folder) const;

  // The file into which dwz has moved what several programs have in common.
  Result<std::unique_ptr<ElfFile>> shared_file(std::string_view name, std::string_view build_id) const;

  SearchOptions options;
  std::string program;     // as recorded
  std::string debug_file;  // where its DWARF was found
};

}  // namespace sonde::symbols
