// Split DWARF. The program keeps a skeleton of each unit, with its lines and addresses; the functions are described in
// a .dwo file, or in a package of those. libdw 0.188 knows no packages and looks for .dwo files in few places, so each
// unit gets an image of its own, of its sections and of its part of the program's. For one thread at a time.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dwarf_image.h"
#include "dwarf_search.h"
#include "sonde/symbols/dwarf_sections.h"
#include "sonde/symbols/source_file.h"

namespace sonde::symbols {

// Nothing unless the unit is a skeleton.
std::optional<uint64_t> split_unit_id(Dwarf_Die& unit);

class SplitUnits {
 public:
  struct Unit {
    Dwarf_Die die;
    const ElfFile* file;
  };

  // `package_id` is the sum of all the skeletons' ids. The other two must outlive this.
  SplitUnits(DwarfSections& program, const DwarfSearch& search, uint64_t package_id)
      : program_(program), search_(search), package_id_(package_id) {}

  // Valid for as long as this.
  Result<Unit> open(Dwarf_Die& skeleton, uint64_t id);
  // Those that open() has found units in.
  std::vector<SourceFile> source_files() const;
  bool has_changed() const;

 private:
  struct File {
    std::unique_ptr<ElfFile> elf;
    DwarfSections sections{*elf};
  };
  struct UnitSections;

  Result<File*> file_at(const std::string& path);
  Result<Unit> open_in(const std::string& path, Dwarf_Die& skeleton, uint64_t id);
  Result<std::unique_ptr<DwarfImage>> join(const ElfFile& file, const UnitSections& own, Dwarf_Die& skeleton);

  DwarfSections& program_;
  const DwarfSearch& search_;
  uint64_t package_id_;
  std::optional<std::vector<std::string>> packages_;
  std::map<std::string, std::unique_ptr<File>> files_;  // by path
  std::map<std::string, SourceFile> used_;              // by key
  std::vector<std::unique_ptr<DwarfImage>> images_;
};

}  // namespace sonde::symbols
