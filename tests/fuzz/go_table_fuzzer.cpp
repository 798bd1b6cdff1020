// Go's table of functions.
#include "go_program.h"
#include "sonde/symbols/go_table.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::symbols;
  const auto file =
      ElfFile::from_memory(sonde::testing::go_program({reinterpret_cast<const char*>(data), size}), "input");
  if (!file) __builtin_trap();
  const std::unique_ptr<GoTable> table = GoTable::of(**file);
  for (size_t index = 0; table && index < table->size(); ++index) {
    const GoTable::Function function = table->at(index);
    for (const uint64_t address : {function.start, function.end - 1}) {
      if (table->frame_size(function, address).value_or(0) < 0) __builtin_trap();
      table->location(function, address);
      table->inlined_calls(function, address);
      table->function_at(address);
    }
  }
  return 0;
}
