#include "dynamic_sections.h"

#include <algorithm>
#include <map>

#include "elf_tables.h"

namespace sonde::symbols {
namespace {

using DynamicTags = std::map<uint64_t, uint64_t>;

DynamicTags read_dynamic_tags(const ElfFile& file, std::string_view dynamic) {
  DynamicTags tags;
  for (ByteReader reader(dynamic, file.swapped()); !reader.at_end();) {
    const uint64_t tag = file.is_64_bit() ? reader.u64() : reader.u32();
    const uint64_t value = file.is_64_bit() ? reader.u64() : reader.u32();
    if (tag == DT_NULL) break;
    tags.emplace(tag, value);
  }
  return tags;
}

// The hashed symbols come last, chain after chain. So the table ends with the chain that starts latest.
uint64_t symbol_count_in_gnu_hash(const ElfFile& file, ByteReader table) {
  constexpr uint32_t kEndsChain = 1;
  const uint32_t bucket_count = table.u32();
  const uint32_t first_hashed = table.u32();
  const uint32_t filter_words = table.u32();
  table.skip(sizeof(uint32_t));  // the filter's shift
  table.array(filter_words, file.is_64_bit() ? sizeof(uint64_t) : sizeof(uint32_t));
  uint64_t last = 0;
  for (uint32_t bucket = 0; bucket < bucket_count && table.ok(); ++bucket) last = std::max<uint64_t>(last, table.u32());
  if (last < first_hashed) return first_hashed;
  table.array(last - first_hashed, sizeof(uint32_t));
  while (table.ok() && !(table.u32() & kEndsChain)) ++last;
  return table.ok() ? last + 1 : 0;
}

// No tag gives the number of symbols, but either hash table implies it.
uint64_t hashed_symbol_count(const ElfFile& file, const DynamicTags& tags) {
  const auto table = [&](uint64_t tag) { return ByteReader(file.bytes_at(tags.at(tag), UINT64_MAX), file.swapped()); };
  if (tags.contains(DT_GNU_HASH)) return symbol_count_in_gnu_hash(file, table(DT_GNU_HASH));
  if (!tags.contains(DT_HASH)) return 0;
  ByteReader classic = table(DT_HASH);
  classic.skip(sizeof(uint32_t));  // the number of buckets
  return classic.u32();
}

}  // namespace

void add_dynamic_sections(const ElfFile& file, std::string_view dynamic, std::vector<ElfFile::Section>& sections) {
  const DynamicTags tags = read_dynamic_tags(file, dynamic);
  const auto value_of = [&](uint64_t tag) { return tags.contains(tag) ? tags.at(tag) : 0; };
  const auto table = [&](std::string_view name, uint32_t type, uint32_t link, uint64_t address_tag, uint64_t size) {
    const uint64_t address = value_of(address_tag);
    const std::string_view bytes = address ? file.bytes_at(address, size) : "";
    return ElfFile::Section{name, bytes, type, link, SHF_ALLOC, address, bytes.size()};
  };
  const auto strings_index = static_cast<uint32_t>(sections.size());
  const uint32_t symbols_index = strings_index + 1;
  const uint32_t plt_type = value_of(DT_PLTREL) == DT_REL ? SHT_REL : SHT_RELA;
  const ElfFile::Section relocations[] = {
      table(".rela.dyn", SHT_RELA, symbols_index, DT_RELA, value_of(DT_RELASZ)),
      table(".rel.dyn", SHT_REL, symbols_index, DT_REL, value_of(DT_RELSZ)),
      table(".rela.plt", plt_type, symbols_index, DT_JMPREL, value_of(DT_PLTRELSZ))};

  // Where a file exports nothing, GNU ld's hash table does not count what it imports.
  uint64_t count = hashed_symbol_count(file, tags);
  for (const ElfFile::Section& section : relocations)
    for_each_relocation(file, section,
                        [&](const Relocation& entry) { count = std::max(count, uint64_t{entry.symbol} + 1); });
  const uint64_t symbol_size = file.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  sections.push_back(table(".dynstr", SHT_STRTAB, SHN_UNDEF, DT_STRTAB, value_of(DT_STRSZ)));
  sections.push_back(table(".dynsym", SHT_DYNSYM, strings_index, DT_SYMTAB, count * symbol_size));
  sections.insert(sections.end(), std::begin(relocations), std::end(relocations));
}

}  // namespace sonde::symbols
