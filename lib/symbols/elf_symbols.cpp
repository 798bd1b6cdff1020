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

// Null for a symbol that is undefined or absolute. Without section headers only code is found, by its address.
const ElfFile::Section* section_of(const Elf64_Sym& symbol, const ElfFile& file) {
  const std::vector<ElfFile::Section>& sections = file.sections();
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) return nullptr;
  if (file.has_section_headers()) return symbol.st_shndx < sections.size() ? &sections[symbol.st_shndx] : nullptr;
  for (const ElfFile::Section& section : sections)
    if ((section.flags & SHF_EXECINSTR) && symbol.st_value - section.address < section.size) return &section;
  return nullptr;
}

// Functions, variables, and the labels of assembly code.
bool names_loaded_bytes(const Elf64_Sym& symbol, const ElfSymbols& table, const ElfFile& file) {
  const ElfFile::Section* section = section_of(symbol, file);
  if (!section || !(section->flags & SHF_ALLOC) || !table.has_name(symbol)) return false;
  // A mark such as _etext lies just past its section.
  if (symbol.st_size == 0 && symbol.st_value - section->address >= section->size) return false;
  const int type = ELF64_ST_TYPE(symbol.st_info);
  if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT) return true;
  if (type != STT_NOTYPE || !(section->flags & SHF_EXECINSTR)) return false;
  // Arm marks code and data with $x, $d..., and annobin its notes' ranges with hidden names that start with a dot.
  const std::string_view name = table.name(symbol);
  return !name.starts_with('$') && !(name.starts_with('.') && ELF64_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT);
}

// A symbol with no size.
struct Label {
  uint64_t address;
  uint32_t number;
  bool is_inside_function = false;
};

void drop_labels_inside_functions(const ElfSymbols& table, uint16_t machine, std::vector<Label>& labels) {
  if (labels.empty()) return;
  std::stable_sort(labels.begin(), labels.end(), [](const Label& a, const Label& b) { return a.address < b.address; });
  for (size_t number = 1; number < table.size(); ++number) {
    const Elf64_Sym symbol = table[number];
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)) continue;
    const uint64_t start = start_of(symbol, machine);
    auto label = std::partition_point(labels.begin(), labels.end(), [&](const Label& l) { return l.address <= start; });
    for (; label != labels.end() && label->address - start < symbol.st_size; ++label) label->is_inside_function = true;
  }
  std::erase_if(labels, [](const Label& label) { return label.is_inside_function; });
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
    return Symbol{start_of(symbol, machine), symbol.st_size, table.name(symbol), binding_of(symbol),
                  ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
  });
  const auto count = static_cast<uint32_t>(std::min<size_t>(table.size(), UINT32_MAX));
  index.reserve(count);
  std::vector<Label> labels;
  for (uint32_t number = 1; number < count; ++number) {
    const Elf64_Sym symbol = table[number];
    if (!names_loaded_bytes(symbol, table, file)) continue;
    if (symbol.st_size == 0)
      labels.push_back({start_of(symbol, machine), number});
    else
      index.add(start_of(symbol, machine), source, number);
  }
  drop_labels_inside_functions(table, machine, labels);
  for (const Label& label : labels) index.add(label.address, source, label.number);
  // Keeps a symbol without a size, such as _init, from claiming the sections after its own. Thread-local sections
  // overlap the others.
  for (const ElfFile::Section& other : sections)
    if ((other.flags & SHF_ALLOC) && !(other.flags & SHF_TLS)) index.add_boundary(other.address + other.size);
  return true;
}

}  // namespace sonde::symbols
