// Any bytes as a config file. Where they parse, a key that is then set must read back.
#include <cstdlib>

#include "sonde/base/config.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view value = " a#\"b\\\n";
  const auto edited = sonde::edit_config({reinterpret_cast<const char*>(data), size}, "input", "ftrace.tracer", value);
  if (!edited) return 0;
  std::string found;
  for (const sonde::ConfigEntry& entry : sonde::parse_config(*edited, "input").value_or({}))
    if (entry.key == "ftrace.tracer") found = entry.value;
  if (found != value) std::abort();
  return 0;
}
