// Any bytes as ftrace text, systrace HTML, trace.dat or systrace's spool, through every writer.
#include "sonde/perfetto/trace_writer.h"
#include "sonde/timeline/import.h"
#include "sonde/timeline/write.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::timeline;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  Trace trace;
  looks_like_trace(bytes);
  if (!import_trace(bytes, "input", trace)) return 0;
  sonde::Output out;
  if (!write_html(trace, "title", out)) __builtin_trap();
  sonde::perfetto::write_trace(trace, out);
  const Trace::Totals whole = trace.totals();
  const uint64_t quarter = (whole.last_time - whole.first_time) / 4;
  trace.windows = {{whole.first_time + quarter, whole.last_time - quarter}};
  if (!write_html(trace, "title", out)) __builtin_trap();
  sonde::perfetto::write_trace(trace, out);
  return 0;
}
