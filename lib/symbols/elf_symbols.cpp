// Symbols from an ELF file's tables.
#include <algorithm>

#include "elf_tables.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

Symbol::Binding binding_of(const Elf64_Sym& symbol) {
  switch (ELF64_ST_BIND(symbol.st_info)) {
    case STB_WEAK:
      return Symbol::Binding::kWeak;
    case STB_GLOBAL:
      return Symbol::Binding::kGlobal;
    default:
      return Symbol::Binding::kLocal;
  }
}

// On 32-bit Arm, the lowest bit of a function's address says that it is Thumb code.
uint64_t start_of(const Elf64_Sym& symbol, uint16_t machine) {
  const bool may_be_thumb = machine == EM_ARM && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
  return may_be_thumb ? symbol.st_value & ~uint64_t{1} : symbol.st_value;
}

// Functions, variables, and the labels of assembly code.
bool names_loaded_bytes(const Elf64_Sym& symbol, const ElfSymbols& table,
                        const std::vector<ElfFile::Section>& sections) {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections.size() || !table.has_name(symbol)) return false;
  const uint64_t flags = sections[symbol.st_shndx].flags;
  if (!(flags & SHF_ALLOC)) return false;
  const int type = ELF64_ST_TYPE(symbol.st_info);
  if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT) return true;
  const bool label =
      type == STT_NOTYPE && (flags & SHF_EXECINSTR) && ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
  return label && !table.name(symbol).starts_with('$');  // Arm marks code and data with $x, $d...
}

}  // namespace

bool add_elf_symbols(const ElfFile& file, bool dynamic, SymbolIndex& index) {
  const std::vector<ElfFile::Section>& sections = file.sections();
  const uint32_t type = dynamic ? SHT_DYNSYM : SHT_SYMTAB;
  const auto section = std::find_if(sections.begin(), sections.end(), [&](const auto& s) { return s.type == type; });
  if (section == sections.end()) return false;

  const ElfSymbols table(file, *section);
  const uint16_t machine = file.machine();
  const SymbolIndex::SourceId source = index.add_source([table, machine](uint32_t number) {
    const Elf64_Sym symbol = table[number];
    return Symbol{start_of(symbol, machine), symbol.st_size, table.name(symbol), binding_of(symbol)};
  });
  const size_t count = std::min<size_t>(table.size(), UINT32_MAX);
  index.reserve(count);
  for (size_t number = 1; number < count; ++number) {
    const Elf64_Sym symbol = table[number];
    if (names_loaded_bytes(symbol, table, sections)) index.add(start_of(symbol, machine), source, number);
  }
  // Keeps a symbol without a size, such as _init, from claiming the sections after its own.
  for (const ElfFile::Section& other : sections)
    if (other.flags & SHF_EXECINSTR) index.add_boundary(other.address + other.size);
  return true;
}

}  // namespace sonde::symbols
