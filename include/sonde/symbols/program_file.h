// A program, library or kernel image of this machine, for finding things by name: all its symbols, and all its DWARF,
// from whichever files have them. For one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

struct DefinedSymbol : Symbol {
  bool is_function = false;
};

class ProgramFile {
 public:
  // `root` is the folder that stands for "/", where the file is in another mount namespace.
  static Result<std::unique_ptr<ProgramFile>> open(const std::string& path, const std::string& root = "");
  ProgramFile(const ProgramFile&) = delete;
  ~ProgramFile();

  const ElfFile& elf() const { return *elf_; }
  // The file with the DWARF, which may be elf() itself.
  const ElfFile& debug_file() const { return debug_ ? *debug_ : *elf_; }
  // Why a debug file that is there will not do.
  const std::optional<Error>& refusal() const { return refusal_; }
  // Functions and variables, with every alias. One may come twice.
  std::vector<DefinedSymbol> symbols() const;
  // Null where there is none.
  Result<Dwarf*> dwarf();
  // Nothing for an address that no bytes of the file are loaded at.
  std::optional<uint64_t> offset_of(uint64_t address) const;

 private:
  struct Sections;

  ProgramFile();

  std::string path_, root_;
  std::unique_ptr<ElfFile> elf_, debug_, mini_debug_, shared_;
  std::optional<Error> refusal_;
  std::unique_ptr<Sections> shared_sections_, sections_;
};

// As demangle(), with the types of a C++ function's parameters.
std::string demangle_with_parameters(std::string_view name);

}  // namespace sonde::symbols
