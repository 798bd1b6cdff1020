#include "sonde/symbols/exports.h"

#include "elf_tables.h"

namespace sonde::symbols {

std::optional<Symbol> find_export(const ElfFile& file, std::string_view name) {
  const ElfFile::Section* table = file.find_section(".dynsym");
  if (!table) table = file.find_section(".symtab");
  if (!table || table->link >= file.sections().size()) return std::nullopt;
  const std::string_view strings = file.sections()[table->link].bytes;
  // Most files lack it, which is far quicker to see in the strings.
  if (strings.empty() || !::memmem(strings.data(), strings.size(), name.data(), name.size())) return std::nullopt;
  const ElfSymbols symbols(file, *table);
  for (size_t index = 0; index < symbols.size(); ++index) {
    const Elf64_Sym symbol = symbols[index];
    if (symbol.st_shndx != SHN_UNDEF && symbols.name(symbol) == name)
      return Symbol{symbol.st_value, symbol.st_size, symbols.name(symbol)};
  }
  return std::nullopt;
}

}  // namespace sonde::symbols
