// The tables that the dynamic loader uses, which it finds with no section headers.
#pragma once

#include <string_view>
#include <vector>

#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {

// Appends .dynstr, .dynsym and the relocations. `dynamic` is the PT_DYNAMIC segment of `file`.
void add_dynamic_sections(const ElfFile& file, std::string_view dynamic, std::vector<ElfFile::Section>& sections);

}  // namespace sonde::symbols
