// Names for PLT stubs. A stub jumps through a slot of the global offset table, and a relocation says which function
// that slot is bound to.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <memory>

#include "elf_tables.h"
#include "plt_stubs.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

struct SlotBinding {
  std::string_view symbol;
  std::optional<uint64_t> resolver;  // of an ifunc, in place of a symbol
  bool is_for_plt = false;           // other slots can be jumped through by any code
};

struct SlotBindings {
  absl::flat_hash_map<uint64_t, SlotBinding> by_slot;
  std::vector<uint64_t> lazy_slots;  // in the order of .rela.plt
};

struct NamedStub {
  uint64_t address, size;
  std::string name;
  bool is_surely_stub;
};

std::optional<SlotBinding> binding_by(const Relocation& relocation, const ElfFile& file, const ElfSymbols& table) {
  const uint32_t type = relocation.type;
  if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
    const auto stored = ByteReader(file.bytes_at(relocation.address, sizeof(int64_t)), file.swapped()).read<int64_t>();
    return SlotBinding{.resolver = relocation.addend.value_or(stored), .is_for_plt = true};
  }
  const bool is_for_plt = type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT;
  if (!is_for_plt && type != R_X86_64_GLOB_DAT && type != R_AARCH64_GLOB_DAT) return std::nullopt;
  if (relocation.symbol >= table.size()) return std::nullopt;
  return SlotBinding{.symbol = table.name(table[relocation.symbol]), .is_for_plt = is_for_plt};
}

SlotBindings read_slot_bindings(const ElfFile& file) {
  SlotBindings bindings;
  for (const ElfFile::Section& section : file.sections()) {
    // Those that are not loaded are the linker's own, which --emit-relocs leaves.
    if (!(section.flags & SHF_ALLOC) || section.link >= file.sections().size()) continue;
    const ElfSymbols table(file, file.sections()[section.link]);
    const bool is_lazy = section.name == ".rela.plt" || section.name == ".rel.plt";
    for_each_relocation(file, section, [&](const Relocation& relocation) {
      if (is_lazy) bindings.lazy_slots.push_back(relocation.address);
      if (const auto binding = binding_by(relocation, file, table)) bindings.by_slot[relocation.address] = *binding;
    });
  }
  return bindings;
}

// An ifunc's symbol stands at its resolver, unless the linker has made the stub the function's address.
std::string name_of_ifunc(const SymbolIndex& index, uint64_t resolver, uint64_t stub) {
  const std::vector<Symbol> aliases = index.starting_at(resolver);
  const Symbol* best = aliases.empty() ? nullptr : index.find(resolver);
  if (best && best->indirect) return std::string(best->name);
  for (const Symbol& alias : aliases)
    if (alias.indirect) return std::string(alias.name);
  for (const Symbol& alias : index.starting_at(stub))
    if (alias.name.find_first_of("$@") == std::string_view::npos) return std::string(alias.name);
  return best ? std::string(best->name) : fmt::format("*ABS*+{:#x}", resolver);
}

std::vector<PltStub> candidate_stubs(const ElfFile& file) {
  std::vector<PltStub> stubs;
  for (const ElfFile::Section& section : file.sections()) {
    const bool is_plt = section.name.starts_with(".plt") || section.name == ".iplt";
    if (file.has_section_headers() ? !is_plt : !(section.flags & SHF_EXECINSTR)) continue;
    const std::vector<PltStub> found = find_plt_stubs(file.machine(), section.address, section.bytes);
    stubs.insert(stubs.end(), found.begin(), found.end());
  }
  return stubs;
}

// Where all of a file's code was searched, a tail call through the table looks like a stub. But stubs lie end to end.
void drop_lone_lookalikes(std::vector<NamedStub>& stubs) {
  const auto adjoins_next = [&](size_t at) { return stubs[at].address + stubs[at].size == stubs[at + 1].address; };
  for (size_t at = 1; at < stubs.size(); ++at)
    if (stubs[at - 1].is_surely_stub && adjoins_next(at - 1)) stubs[at].is_surely_stub = true;
  std::erase_if(stubs, [](const NamedStub& stub) { return !stub.is_surely_stub; });
}

std::vector<NamedStub> named_stubs(const ElfFile& file, const SymbolIndex& index) {
  const std::vector<PltStub> stubs = candidate_stubs(file);
  if (stubs.empty()) return {};
  const SlotBindings bindings = read_slot_bindings(file);
  std::vector<NamedStub> named;
  for (const PltStub& stub : stubs) {
    const bool is_lazy = stub.kind == PltStub::Kind::kLazy;
    if (is_lazy && stub.target >= bindings.lazy_slots.size()) continue;
    const auto found = bindings.by_slot.find(is_lazy ? bindings.lazy_slots[stub.target] : stub.target);
    if (found == bindings.by_slot.end()) continue;
    const SlotBinding& binding = found->second;
    const std::string name =
        binding.resolver ? name_of_ifunc(index, *binding.resolver, stub.address) : std::string(binding.symbol);
    if (!name.empty()) named.push_back({stub.address, stub.size, name + "@plt", binding.is_for_plt});
  }
  if (!file.has_section_headers()) drop_lone_lookalikes(named);
  return named;
}

}  // namespace

void add_plt_symbols(const ElfFile& file, SymbolIndex& index) {
  const auto stubs = std::make_shared<const std::vector<NamedStub>>(named_stubs(file, index));
  const auto read = [stubs](uint32_t number) {
    const NamedStub& stub = (*stubs)[number];
    return Symbol{stub.address, stub.size, stub.name};
  };
  const SymbolIndex::SourceId source = index.add_source(read, /*stubs=*/true);
  for (size_t number = 0; number < stubs->size(); ++number) index.add((*stubs)[number].address, source, number);
}

}  // namespace sonde::symbols
