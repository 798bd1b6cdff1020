// A perf map as it grows, and what V8 writes in one.
#include "../../lib/runtimes/node/entries.h"
#include "../../lib/runtimes/perf_map.h"
#include "sonde/symbols/jit_formats.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::runtimes;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  CodeList whole, in_pieces;
  whole.add(text);
  in_pieces.add(text.substr(0, size / 2));
  in_pieces.add(text.substr(size / 2));
  for (const sonde::symbols::JitFunction& function : sonde::symbols::parse_perf_map(text)) {
    const CodeList::Entry* one = whole.find(function.address);
    const CodeList::Entry* other = in_pieces.find(function.address);
    if (!one != !other || (one && one->text != other->text)) __builtin_trap();
    if (node::parse_entry(function.name).file.empty()) __builtin_trap();
  }
  return 0;
}
