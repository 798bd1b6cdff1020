// A format, a NUL, and a payload to print with it. The same bytes also pass for tracing data and for a page.
#include "sonde/tracefs/page.h"
#include "sonde/tracefs/tracing_data.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::tracefs;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size), text = sonde::until_nul(bytes);
  const std::string_view payload = bytes.substr(std::min(size, text.size() + 1));
  const KernelStrings strings{{0, std::string(text)}};
  if (const auto format = EventFormat::parse("ftrace", text, {size % 2 == 0, size % 3 ? uint8_t{8} : uint8_t{4}})) {
    std::string out;
    format->print(payload, {.strings = &strings}, out);
    format->print_fields(payload, out);
  }
  TracingData::parse(bytes).value_or({});
  PageDecoder page(payload, {});
  for (RawEvent event; page.next(event);) event.tid();
  return 0;
}
