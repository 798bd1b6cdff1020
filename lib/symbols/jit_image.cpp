#include "sonde/symbols/jit_image.h"

#include <elf.h>

#include <bit>

#include "sonde/base/bytes.h"

namespace sonde::symbols {

std::string make_jit_image(std::string_view name, std::string_view code, uint16_t machine) {
  enum : uint16_t { kNoSection, kText, kSymbols, kNames, kSections };
  constexpr uint64_t kAlignment = 8;
  static_assert(sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr) <= kJitImageCodeOffset);
  std::string names(1, '\0');  // of the sections and of the symbol
  const auto add_name = [&](std::string_view text) {
    const auto at = static_cast<uint32_t>(names.size());
    names.append(text).push_back('\0');
    return at;
  };
  std::string image(kJitImageCodeOffset, '\0');
  const auto add_section = [&](Elf64_Shdr section, std::string_view bytes) {
    section.sh_offset = image.size();
    section.sh_size = bytes.size();
    image += bytes;
    image.resize(align_up(image.size(), kAlignment));
    return section;
  };

  const Elf64_Sym symbols[] = {{},
                               {.st_name = add_name(name),
                                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = kText,
                                .st_value = kJitImageCodeOffset,
                                .st_size = code.size()}};
  Elf64_Shdr sections[kSections] = {};
  sections[kText] = add_section({.sh_name = add_name(".text"),
                                 .sh_type = SHT_PROGBITS,
                                 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                 .sh_addr = kJitImageCodeOffset},
                                code);
  sections[kSymbols] = add_section({.sh_name = add_name(".symtab"),
                                    .sh_type = SHT_SYMTAB,
                                    .sh_link = kNames,
                                    .sh_info = 1,
                                    .sh_entsize = sizeof(Elf64_Sym)},
                                   bytes_of(symbols));
  const uint32_t own_name = add_name(".strtab");
  sections[kNames] = add_section({.sh_name = own_name, .sh_type = SHT_STRTAB}, names);

  constexpr uint8_t kByteOrder = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, kByteOrder, EV_CURRENT},
                          .e_type = ET_DYN,
                          .e_machine = machine,
                          .e_version = EV_CURRENT,
                          .e_phoff = sizeof(Elf64_Ehdr),
                          .e_shoff = image.size(),
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1,
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = kSections,
                          .e_shstrndx = kNames};
  const uint64_t loaded = kJitImageCodeOffset + code.size();
  const Elf64_Phdr segment{.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = loaded, .p_memsz = loaded};
  image.replace(0, sizeof header, bytes_of(header));
  image.replace(sizeof header, sizeof segment, bytes_of(segment));
  return image.append(bytes_of(sections));
}

}  // namespace sonde::symbols
