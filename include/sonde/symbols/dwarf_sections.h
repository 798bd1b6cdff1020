// An ELF file's debug sections, decompressed when first read. libelf 0.188 does not know zstd. For one thread at a
// time.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sonde/base/result.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {

class DwarfSections {
 public:
  // `file` must outlive this, and this the bytes that it gives.
  explicit DwarfSections(const ElfFile& file) : file_(file) {}

  const ElfFile& file() const { return file_; }
  // `name` starts with ".debug_". Empty where the section is absent.
  Result<std::string_view> read(std::string_view name);

 private:
  const ElfFile& file_;
  std::map<const ElfFile::Section*, Result<std::string>> decompressed_;
};

}  // namespace sonde::symbols
