// The kernel's report of a system call, through to its text and JSON; and the same bytes as a value of trace's -e.
#include "sonde/trace/call.h"
#include "sonde/trace/trace.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::trace;
  static const CallTable table;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  TraceOptions().add_selection(bytes);
  if (const std::optional<Call> call = Call::decode(bytes)) {
    std::string line;
    append_call(*call, table, line);
    if (line.find_first_of("\n\x1b") != std::string::npos) std::abort();
    sonde::Output out;
    sonde::JsonWriter json(out);
    write_call(*call, table, json.begin_object());
  }
  return 0;
}
