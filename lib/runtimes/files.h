// What each runtime needs to know of its file and its process.
#pragma once

#include <optional>
#include <string_view>

#include "sonde/perfdata/records.h"
#include "sonde/symbols/exports.h"
#include "sonde/symbols/object.h"

namespace sonde::runtimes {

// The ELF file of any program, since a runtime may be built into one of any name, or of a library whose name starts so.
// Other libraries are not opened.
const symbols::ElfFile* program_or_library(const symbols::Object& file, std::string_view library);

// A function that stands for a file's code, and tells where the file has been loaded.
struct Anchor {
  static std::optional<Anchor> of(const symbols::ElfFile& file, std::string_view function);
  // What to add to the file's addresses. None where the mapping is of another part of it.
  std::optional<uint64_t> bias_in(const perfdata::MapRecord& map) const;

  uint64_t address, size, offset;
};

// A variable of the process's first environment, or "". None where the process has gone.
std::optional<std::string> variable_of(int32_t pid, std::string_view name);
// With spaces between its words. Empty where the process has gone.
std::string command_line_of(int32_t pid);

}  // namespace sonde::runtimes
