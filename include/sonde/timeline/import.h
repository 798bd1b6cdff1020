// Reads other tools' traces, and our own, into a Trace. The bytes must outlive it: Trace::keep sees to that.
#pragma once

#include <string_view>

#include "sonde/base/result.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

// ftrace text, systrace HTML, trace.dat, or what `atrace -z` or `perf script` wrote, told apart by content. `name` is
// for messages.
Status import_trace(std::string_view bytes, std::string_view name, Trace& trace);
// Text may have a long preamble, so looks_like_trace() looks this far.
constexpr size_t kTraceHeadSize = size_t{64} << 10;
// Whether a file that starts with `head` is one of those, other than the last.
bool looks_like_trace(std::string_view head);
// Whether it is the text of `perf script`, which can be much like ftrace's.
bool is_script_text(std::string_view head);

Status import_script(std::string_view text, std::string_view name, Trace& trace);
Status import_text(std::string_view text, std::string_view name, Trace& trace);
Status import_html(std::string_view page, std::string_view name, Trace& trace);
Status import_trace_dat(std::string_view bytes, std::string_view name, Trace& trace);
// It starts as a trace.dat does, and import_trace_dat() passes it on.
Status import_spool(std::string_view bytes, std::string_view name, Trace& trace);

}  // namespace sonde::timeline
