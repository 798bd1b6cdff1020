// Addresses to names, and the sources that fill such a table.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::symbols {

class ElfFile;

struct Symbol {
  enum class Binding : uint8_t { kWeak, kLocal, kGlobal };

  uint64_t address = 0;
  uint64_t size = 0;
  std::string_view name;  // mangled
  Binding binding = Binding::kGlobal;
};

class SymbolTable {
 public:
  // The name must outlive the table: keep() makes it so.
  void add(const Symbol& symbol) { symbols_.push_back(symbol); }
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }
  // A symbol without a size ends here at the latest.
  void add_boundary(uint64_t address) { boundaries_.push_back(address); }
  // Call after adding. Symbols without a size reach to the next one, and of aliases we keep the one perf shows.
  void finish();

  const Symbol* find(uint64_t address) const;
  const std::vector<Symbol>& symbols() const { return symbols_; }
  bool empty() const { return symbols_.empty(); }

 private:
  std::vector<Symbol> symbols_;
  std::vector<uint64_t> boundaries_;
  std::deque<std::string> kept_;
};

// .symtab, or .dynsym where `dynamic`. False where the file has no such table.
bool add_elf_symbols(const ElfFile& file, bool dynamic, SymbolTable& table);
// A `name@plt` for each stub. The table must be finished before, and again after.
void add_plt_symbols(const ElfFile& file, SymbolTable& table);
// The text of /proc/kallsyms, which must outlive the table. Takes the kernel's own symbols, or one module's.
void add_kallsyms(std::string_view text, std::string_view module, SymbolTable& table);

// C++ and Rust, without parameters, as perf prints them. Other names come back as they are.
std::string demangle(std::string_view name);

}  // namespace sonde::symbols
