// A symbol table that is quick to build, and the sources that fill one.
//
// A profile names few of an object's symbols. So building sorts only their addresses, each with a reference into its
// source, such as a line of kallsyms. The names at an address are read, and its size and best alias worked out, when
// find() first comes to it. One thread builds the index; after finish() any may search it.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

class ElfFile;
class FunctionBounds;

class SymbolIndex final : public SymbolTable {
 public:
  using SourceId = uint32_t;
  // Reads the symbol that a reference stands for. Any thread may call it.
  using Source = std::function<Symbol(uint32_t reference)>;

  SymbolIndex();

  // Stubs are laid over the other symbols: they do not end one that has no size. They are added last.
  SourceId add_source(Source source, bool stubs = false);
  void reserve(size_t more) { entries_.reserve(entries_.size() + more); }
  void add(uint64_t address, SourceId source, uint32_t reference) { entries_.push_back({address, reference, source}); }
  // The name must outlive the index.
  void add(const Symbol& symbol);
  // A symbol without a size ends here at the latest.
  void add_boundary(uint64_t address) { boundaries_.push_back(address); }
  // Nor does it reach into another function than the one that it starts in. Any thread may call `bounds`.
  void keep_within(std::function<const FunctionBounds&()> bounds) { bounds_ = std::move(bounds); }
  // Call after adding. What find() gave before is no longer valid.
  void finish();

  // Symbols without a size reach to the next one, and of aliases this gives the one that perf shows.
  const Symbol* find(uint64_t address) const override;
  const Symbol* at_or_before(uint64_t address) const override;

  // Every symbol as its source has it, aliases included; by address once finished.
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  Symbol at(size_t index) const { return sources_[entries_[index].source].read(entries_[index].reference); }
  // All that start there, as their sources have them. The index must be finished.
  std::vector<Symbol> starting_at(uint64_t address) const;
  // The first with that name. This reads every name before it.
  std::optional<uint64_t> address_named(std::string_view name) const;

 private:
  struct Entry {
    uint64_t address;
    uint32_t reference;
    SourceId source;
  };
  struct KnownSource {
    Source read;
    bool stubs;
  };

  void sort_new_entries();
  void make_buckets();
  size_t bucket_of(uint64_t address) const;
  size_t count_up_to(uint64_t address) const;
  size_t first_alias(size_t index) const;
  uint64_t size_up_to_next(size_t index) const;
  Symbol best_alias(size_t last) const;
  const Symbol& symbol_ending_at(size_t last) const;

  std::vector<KnownSource> sources_;
  std::vector<Symbol> listed_;  // the source of symbols that were added whole
  std::vector<Entry> entries_;  // by address, and aliases in the order of adding
  size_t sorted_count_ = 0;
  std::vector<uint64_t> boundaries_;
  std::function<const FunctionBounds&()> bounds_;

  // Equal stretches of addresses with a few entries each, so that a search starts close by. The first and the last
  // also take all that lies beyond them. One more start follows the last bucket's.
  uint64_t first_bucket_address_ = 0;
  unsigned bucket_bits_ = 0;
  std::vector<uint32_t> bucket_starts_{0, 0};

  // A slot per entry, null until needed. An address uses that of its last alias.
  std::unique_ptr<const Symbol* [], void (*)(void*)> slots_ { nullptr, std::free };
  mutable std::mutex found_mutex_;
  mutable std::deque<Symbol> found_;  // what the slots point to
};

// In all of these, the file or the text must outlive the index.

// .symtab, or .dynsym where `dynamic`. False where the file has no such table.
bool add_elf_symbols(const ElfFile& file, bool dynamic, SymbolIndex& index);
// A `name@plt` for each stub. The index must be finished before, and again after.
void add_plt_symbols(const ElfFile& file, SymbolIndex& index);
// Takes, from the text of /proc/kallsyms, the kernel's own symbols, or those of one module, such as "[ext4]".
void add_kallsyms(std::string_view text, std::string_view module, SymbolIndex& index);
// For each module, the stretch of the text from its first line to its last, so that none need read the whole.
std::map<std::string_view, std::string_view> kallsyms_by_module(std::string_view text);

}  // namespace sonde::symbols
