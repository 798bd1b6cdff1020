// Where a function's code is, and a line's, by DWARF.
#pragma once

#include <string>
#include <vector>

#include "entries.h"
#include "sonde/probe/function_pattern.h"

namespace sonde::probe {

// A function's own code, or a copy of it that is inlined in another.
struct FunctionCopy {
  Dwarf_Die die;
  Dwarf_Die outer;  // the function whose frame it runs in
  uint64_t entry = 0;

  bool is_inlined() const { return die.addr != outer.addr; }
  // Mangled, where DWARF has that form.
  std::string_view symbol() const;
  // Where its source starts: as the compiler recorded it, and from the folder of the build.
  std::string_view file() const;
  std::string path() const;
  uint32_t line() const;
};

// The start of a statement.
struct LinePlace {
  FunctionCopy copy;
  uint64_t address;
  uint32_t line;
  std::string path;
};

// 0 where the entry has no code.
uint64_t entry_point(Dwarf_Die die);
// Whether `wanted` is the path's end, from a folder's or the file's name on. It may have wildcards.
bool is_same_source(std::string_view path, std::string_view wanted);

// `file` may be empty.
std::vector<FunctionCopy> copies_named(Dwarf* dwarf, const FunctionPattern& pattern, std::string_view file);
// The outermost first.
std::vector<FunctionCopy> copies_at(Dwarf* dwarf, uint64_t address);
uint64_t end_of_prologue(const FunctionCopy& copy);
// 0 where it is not known.
uint32_t line_at(const FunctionCopy& copy, uint64_t address);

// The places of the lines from `first` to `last`, such that one run of a line passes one of its places.
std::vector<LinePlace> lines_of_copy(const FunctionCopy& copy, uint32_t first, uint32_t last);
std::vector<LinePlace> lines_of_file(Dwarf* dwarf, std::string_view file, uint32_t first, uint32_t last);

}  // namespace sonde::probe
