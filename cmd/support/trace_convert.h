// The part of `sonde convert` that writes timelines: from kernel traces, and from perf.data.
#pragma once

#include <string>
#include <vector>

#include "sonde/timeline/perf_import.h"
#include "sonde/timeline/write.h"
#include "support/input.h"

namespace sonde::cmd {

timeline::TraceWriter trace_writer(timeline::TraceFormat format);
// Null for a format that has no place for samples.
std::unique_ptr<timeline::SampleSink> sample_sink(timeline::TraceFormat format);

// Merges the inputs by time. "-" is standard input or output.
Status convert_trace(timeline::TraceFormat format, const std::vector<std::string>& inputs, const std::string& output,
                     const InputOptions& options, const Console& console);

}  // namespace sonde::cmd
