// An x86-64 ELF file with nothing but a Go table.
#pragma once

#include <elf.h>

#include <string>

#include "sonde/base/bytes.h"

namespace sonde::testing {

// The table is also loaded, at address 0 plus its offset.
inline std::string go_program(std::string_view table) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNames = "\0.gopclntab\0"sv;
  constexpr uint16_t kSections = 3;
  constexpr uint64_t kSectionHeaders = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
  constexpr uint64_t kContent = kSectionHeaders + kSections * sizeof(Elf64_Shdr);
  std::string image;
  append_bytes(image, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                 .e_type = ET_EXEC,
                                 .e_machine = EM_X86_64,
                                 .e_version = EV_CURRENT,
                                 .e_phoff = sizeof(Elf64_Ehdr),
                                 .e_shoff = kSectionHeaders,
                                 .e_ehsize = sizeof(Elf64_Ehdr),
                                 .e_phentsize = sizeof(Elf64_Phdr),
                                 .e_phnum = 1,
                                 .e_shentsize = sizeof(Elf64_Shdr),
                                 .e_shnum = kSections,
                                 .e_shstrndx = 2});
  append_bytes(image, Elf64_Phdr{.p_type = PT_LOAD, .p_filesz = kContent + table.size()});
  append_bytes(image, Elf64_Shdr{});
  append_bytes(image,
               Elf64_Shdr{.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = kContent, .sh_size = table.size()});
  append_bytes(image,
               Elf64_Shdr{.sh_type = SHT_STRTAB, .sh_offset = kContent + table.size(), .sh_size = kNames.size()});
  image += table;
  image += kNames;
  return image;
}

}  // namespace sonde::testing
