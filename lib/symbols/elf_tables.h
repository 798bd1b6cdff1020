// An ELF file's symbol and relocation tables, read in place, for either class and byte order.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "sonde/base/bytes.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {

class ElfSymbols {
 public:
  // Empty unless `table` is a symbol table that names its strings.
  ElfSymbols(const ElfFile& file, const ElfFile::Section& table) : wide_(file.is_64_bit()), swapped_(file.swapped()) {
    const auto& sections = file.sections();
    if (table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) return;
    if (table.link >= sections.size() || sections[table.link].type != SHT_STRTAB) return;
    entries_ = table.bytes;
    strings_ = sections[table.link].bytes;
  }

  size_t size() const { return entries_.size() / (wide_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)); }
  Elf64_Sym operator[](size_t index) const { return wide_ ? read<Elf64_Sym>(index) : read<Elf32_Sym>(index); }
  // Says so without touching the strings, which are many times the size of the table.
  bool has_name(const Elf64_Sym& symbol) const { return symbol.st_name != 0 && symbol.st_name < strings_.size(); }
  std::string_view name(const Elf64_Sym& symbol) const {
    return has_name(symbol) ? until_nul(strings_.substr(symbol.st_name)) : "";
  }

 private:
  template <typename Stored>
  Elf64_Sym read(size_t index) const {
    const auto stored = load<Stored>(entries_.data() + index * sizeof(Stored));
    const auto native = [this](auto value) { return swapped_ ? byte_swap(value) : value; };
    return {.st_name = native(stored.st_name),
            .st_info = stored.st_info,
            .st_other = stored.st_other,
            .st_shndx = native(stored.st_shndx),
            .st_value = native(stored.st_value),
            .st_size = native(stored.st_size)};
  }

  bool wide_, swapped_;
  std::string_view entries_, strings_;
};

struct Relocation {
  uint64_t address;
  uint32_t type, symbol;
  std::optional<int64_t> addend;  // none where it is kept at the address instead
};

// Visits nothing unless `table` is of type SHT_RELA or SHT_REL.
template <typename Visit>
void for_each_relocation(const ElfFile& file, const ElfFile::Section& table, const Visit& visit) {
  if (table.type != SHT_RELA && table.type != SHT_REL) return;
  const bool wide = file.is_64_bit();
  for (ByteReader reader(table.bytes, file.swapped()); !reader.at_end();) {
    const uint64_t address = wide ? reader.u64() : reader.u32();
    const uint64_t info = wide ? reader.u64() : reader.u32();
    Relocation relocation{address, static_cast<uint32_t>(wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info)),
                          static_cast<uint32_t>(wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info))};
    if (table.type == SHT_RELA) relocation.addend = wide ? reader.read<int64_t>() : reader.read<int32_t>();
    if (reader.ok()) visit(relocation);
  }
}

}  // namespace sonde::symbols
