// kallsyms, perf-PID.map, jitdump and ELF notes.
#include <algorithm>

#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/symbol_index.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::symbols;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  SymbolIndex index;
  add_kallsyms(bytes, "", index);
  for (const auto& [module, lines] : kallsyms_by_module(bytes)) add_kallsyms(lines, module, index);

  // A jitdump reads the same whole and in two pieces.
  std::vector<JitFunction> whole, pieces;
  JitdumpParser().parse(bytes, whole);
  JitdumpParser parser;
  const size_t taken = parser.parse(bytes.substr(0, size / 2), pieces);
  parser.parse(bytes.substr(taken), pieces);
  if (whole.size() != pieces.size()) __builtin_trap();

  const std::vector<JitFunction> listed = parse_perf_map(bytes);
  for (const JitFunction& function : listed) index.add({function.address, function.size, function.name});
  for (const JitFunction& function : whole) index.add({function.address, function.size, function.name});
  index.finish();
  for (size_t number = 0; number < index.size(); ++number) {
    const Symbol symbol = index.at(number);
    const Symbol* found = index.find(symbol.address);
    if (symbol.size > 0 && (!found || found->address != symbol.address)) __builtin_trap();
  }
  const std::vector<JitLine> lines = parse_jitdump_lines(bytes, /*swapped=*/size % 2);
  if (!std::ranges::is_sorted(lines, {}, &JitLine::offset)) __builtin_trap();
  build_id_in_notes(bytes);
  return 0;
}
