// An ELF file's symbol tables, relocations, PLT stubs, function bounds and compressed sections.
#include "sonde/symbols/dwarf_sections.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/function_bounds.h"
#include "sonde/symbols/symbol_index.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::symbols;
  const auto file = ElfFile::from_memory(std::string(reinterpret_cast<const char*>(data), size), "input");
  if (!file) return 0;
  DwarfSections sections(**file);
  if (const auto entries = sections.read(".debug_info"); !entries && entries.error().message.empty()) __builtin_trap();
  const FunctionBounds bounds(**file);
  SymbolIndex index;
  index.keep_within([&]() -> const FunctionBounds& { return bounds; });
  add_elf_symbols(**file, /*dynamic=*/false, index);
  add_elf_symbols(**file, /*dynamic=*/true, index);
  index.finish();
  add_plt_symbols(**file, index);
  index.finish();
  for (size_t number = 0; number < index.size(); ++number) {
    const Symbol symbol = index.at(number);
    demangle(symbol.name.starts_with("caml") ? symbol.name : "");  // libiberty has fuzzers of its own
    const Symbol* found = index.find(symbol.address);
    if (symbol.size > 0 && (!found || found->address != symbol.address)) __builtin_trap();
  }
  return 0;
}
