// Any bytes as a Perfetto config, in text and in binary.
#include "sonde/perfetto/config.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const bool is_text : {true, false}) {
    sonde::Output out;
    const auto config = sonde::perfetto::parse_config({reinterpret_cast<const char*>(data), size}, is_text, "input");
    if (config) sonde::perfetto::print_plan(*config, out);
  }
  return 0;
}
