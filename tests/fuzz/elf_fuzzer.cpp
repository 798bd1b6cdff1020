// An ELF file's symbol tables, relocations and PLT stubs.
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/symbol_index.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::symbols;
  const auto file = ElfFile::from_memory(std::string(reinterpret_cast<const char*>(data), size), "input");
  if (!file) return 0;
  SymbolIndex index;
  add_elf_symbols(**file, /*dynamic=*/false, index);
  add_elf_symbols(**file, /*dynamic=*/true, index);
  index.finish();
  add_plt_symbols(**file, index);
  index.finish();
  for (size_t number = 0; number < index.size(); ++number) {
    const Symbol symbol = index.at(number);
    const Symbol* found = index.find(symbol.address);
    if (symbol.size > 0 && (!found || found->address != symbol.address)) __builtin_trap();
  }
  return 0;
}
