// CPython's threads, frames, strings and tables of lines. After a byte for the version, the input is damage to a
// process that makes sense. It is also read as a description of code, and as a table.
#include "../../lib/runtimes/python/interleave.h"
#include "../../lib/runtimes/python/lines.h"
#include "../../lib/runtimes/python/sleeper.h"
#include "made_python.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  using namespace sonde::runtimes::python;
  ByteReader input({reinterpret_cast<const char*>(data), size});
  const unsigned version = 9 + input.u8() % 5;
  testing::MadePython made(version);
  const uint64_t outer = made.frame(made.code("<module>", 1), 0, true);
  const uint64_t wide = made.frame(made.code(made.string<char16_t>(u"λ"), "a/__init__.py", 2), outer, false);
  made.add_thread(0x1000, made.frame(made.code("inner", 3), wide, true));
  made.add_thread(0x2000, outer);
  made.damage(input);

  runtimes::Host host;
  Codes codes(host);
  codes.add(input.rest());
  runtimes::Edits edits;
  const size_t loops[] = {0, 3, 5};
  const std::string frames = read_sleeping_thread(made, made.layout, {1, 0x3000, made.runtime}, codes);
  for (const std::string_view seen : {std::string_view(frames), input.rest()})
    interleave(seen, {std::span(loops).first(size % 4), 8, size % 3 == 0, false}, codes, edits);
  testing::EditTexts().of(edits, host.functions);
  line_at(version, input.rest(), 1, static_cast<int32_t>(size));
  return 0;
}
