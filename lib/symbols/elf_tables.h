// An ELF file's symbol and relocation tables, read in place, for either class and byte order.
#pragma once

#include <elf.h>

#include <cstdint>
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
  int64_t addend;
};

// `table` is of type SHT_RELA.
template <typename Visit>
void for_each_relocation(const ElfFile& file, const ElfFile::Section& table, const Visit& visit) {
  ByteReader reader(table.bytes, file.swapped());
  while (reader.remaining() >= (file.is_64_bit() ? sizeof(Elf64_Rela) : sizeof(Elf32_Rela))) {
    if (file.is_64_bit()) {
      const uint64_t address = reader.u64();
      const uint64_t info = reader.u64();
      visit(Relocation{address, static_cast<uint32_t>(ELF64_R_TYPE(info)), static_cast<uint32_t>(ELF64_R_SYM(info)),
                       reader.read<int64_t>()});
    } else {
      const uint32_t address = reader.u32();
      const uint32_t info = reader.u32();
      visit(Relocation{address, ELF32_R_TYPE(info), ELF32_R_SYM(info), reader.read<int32_t>()});
    }
  }
}

}  // namespace sonde::symbols
