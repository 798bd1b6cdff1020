// libdw's view of sections that we supply. libdw reads only ELF files, so it gets one that has nothing but headers,
// with each section's data pointed at our bytes. It thus opens no file and decompresses nothing by itself.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {

class DwarfImage {
 public:
  struct Section {
    std::string_view name, bytes;
  };

  // The sections come from `file`, and their bytes must outlive the image.
  static Result<std::unique_ptr<DwarfImage>> create(const ElfFile& file, const std::vector<Section>& sections);
  DwarfImage(const DwarfImage&) = delete;
  ~DwarfImage();

  // For one thread at a time.
  Dwarf* dwarf() const { return dwarf_; }

 private:
  DwarfImage() = default;

  std::string headers_;
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
};

// The error of this thread's last failed call to libdw, which was reading `file`.
Error libdw_failure(const ElfFile& file);

}  // namespace sonde::symbols
