#include "sonde/base/input.h"
#include "sonde/replay/bundle.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  sonde::input_kind(bytes);
  for (const auto& member : sonde::replay::parse_bundle(bytes).value_or({}))
    if (('/' + member.name + '/').find("/../") != std::string::npos) __builtin_trap();
  return 0;
}
