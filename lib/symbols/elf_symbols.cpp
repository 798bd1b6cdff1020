// Symbols from an ELF file's tables, and names for its PLT stubs.
#include <absl/container/flat_hash_map.h>
#include <gelf.h>

#include "sonde/base/bytes.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {
namespace {

struct ElfSection {
  Elf_Scn* handle;
  GElf_Shdr header;
  std::string_view name;
};

// By section index.
std::vector<ElfSection> sections_of(Elf* elf) {
  std::vector<ElfSection> sections(1);
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return sections;
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
    const char* name = elf_strptr(elf, names, header.sh_name);
    sections.push_back({section, header, name ? name : ""});
  }
  return sections;
}

Symbol::Binding binding_of(const GElf_Sym& symbol) {
  const int binding = GELF_ST_BIND(symbol.st_info);
  return binding == STB_WEAK     ? Symbol::Binding::kWeak
         : binding == STB_GLOBAL ? Symbol::Binding::kGlobal
                                 : Symbol::Binding::kLocal;
}

// The function that each slot of the global offset table is bound to.
absl::flat_hash_map<uint64_t, std::string> slot_names(Elf* elf, const std::vector<ElfSection>& sections,
                                                      const SymbolTable& table) {
  absl::flat_hash_map<uint64_t, std::string> names;
  for (const ElfSection& section : sections) {
    if (section.header.sh_type != SHT_RELA || section.header.sh_link >= sections.size()) continue;
    const ElfSection& symbols = sections[section.header.sh_link];
    Elf_Data* relocations = elf_getdata(section.handle, nullptr);
    Elf_Data* symbol_data = elf_getdata(symbols.handle, nullptr);
    GElf_Rela relocation;
    for (int index = 0; relocations && gelf_getrela(relocations, index, &relocation); ++index) {
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      GElf_Sym symbol;
      if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        const Symbol* resolver = table.find(relocation.r_addend);
        names[relocation.r_offset] =
            resolver ? std::string(resolver->name) : fmt::format("*ABS*+{:#x}", relocation.r_addend);
      } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT) &&
                 gelf_getsym(symbol_data, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol)) {
        if (const char* name = elf_strptr(elf, symbols.header.sh_link, symbol.st_name))
          names[relocation.r_offset] = name;
      }
    }
  }
  return names;
}

// The slot that the stub at `address` jumps through. Decoding it works for every linker's layout.
std::optional<uint64_t> stub_slot(uint16_t machine, uint64_t address, std::string_view code) {
  if (machine == EM_X86_64) {
    const size_t jump = code.find("\xff\x25");  // jmp *offset(%rip), perhaps after endbr64 and bnd
    if (jump > 5 || jump + 6 > code.size()) return std::nullopt;
    return address + jump + 6 + load<int32_t>(code.data() + jump + 2);
  }
  ByteReader instructions(code);
  const uint32_t adrp = instructions.u32(), ldr = instructions.u32();
  if (machine != EM_AARCH64 || (adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
    return std::nullopt;
  const int64_t pages = static_cast<int32_t>(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;
  return (address & ~uint64_t{0xfff}) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

}  // namespace

bool add_elf_symbols(const ElfFile& file, bool dynamic, SymbolTable& table) {
  const std::vector<ElfSection> sections = sections_of(file.handle());
  for (const ElfSection& section : sections) {
    if (section.header.sh_type != (dynamic ? SHT_DYNSYM : SHT_SYMTAB)) continue;
    Elf_Data* data = elf_getdata(section.handle, nullptr);
    GElf_Sym symbol;
    for (int index = 1; data && gelf_getsym(data, index, &symbol); ++index) {
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections.size()) continue;
      const GElf_Shdr& home = sections[symbol.st_shndx].header;
      const int type = GELF_ST_TYPE(symbol.st_info);
      const bool label =
          type == STT_NOTYPE && (home.sh_flags & SHF_EXECINSTR) && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
      if (!(home.sh_flags & SHF_ALLOC) || (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT && !label))
        continue;
      const char* name = elf_strptr(file.handle(), section.header.sh_link, symbol.st_name);
      if (!name || !*name || (label && *name == '$')) continue;  // Arm marks code and data with $x, $d...
      const uint64_t thumb_bit = file.machine() == EM_ARM && type == STT_FUNC;
      table.add({symbol.st_value & ~thumb_bit, symbol.st_size, name, binding_of(symbol)});
    }
    // Keeps a symbol without a size, such as _init, from claiming the sections after its own.
    for (const ElfSection& other : sections)
      if (other.header.sh_flags & SHF_EXECINSTR) table.add_boundary(other.header.sh_addr + other.header.sh_size);
    return true;
  }
  return false;
}

void add_plt_symbols(const ElfFile& file, SymbolTable& table) {
  const std::vector<ElfSection> sections = sections_of(file.handle());
  const auto names = slot_names(file.handle(), sections, table);
  for (const auto& [handle, header, name] : sections) {
    if (!name.starts_with(".plt") && name != ".iplt") continue;
    const std::string_view code = file.bytes_at(header.sh_addr, header.sh_size);
    const bool short_stubs = file.machine() == EM_X86_64 && code.size() >= 8 && code.substr(6, 2) == "\x66\x90";
    const size_t size = short_stubs ? 8 : 16, step = file.machine() == EM_AARCH64 ? 4 : size;
    for (size_t at = 0; at < code.size(); at += step) {
      const auto slot = stub_slot(file.machine(), header.sh_addr + at, code.substr(at, size));
      if (const auto found = slot ? names.find(*slot) : names.end(); found != names.end())
        table.add({header.sh_addr + at, size, table.keep(found->second + "@plt")});
    }
  }
}

}  // namespace sonde::symbols
