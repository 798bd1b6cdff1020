// kallsyms, perf-PID.map, jitdump and ELF notes.
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/symbol_table.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::symbols;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  SymbolTable table;
  add_kallsyms(bytes, "", table);
  add_kallsyms(bytes, "[m]", table);
  for (const auto& functions : {parse_perf_map(bytes), parse_jitdump(bytes)})
    for (const JitFunction& function : functions) table.add({function.address, function.size, function.name});
  table.finish();
  for (const Symbol& symbol : table.symbols())
    if (symbol.size > 0 && table.find(symbol.address) != &symbol) __builtin_trap();
  build_id_in_notes(bytes);
  return 0;
}
