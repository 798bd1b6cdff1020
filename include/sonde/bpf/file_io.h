// The program that traces reads and writes of files, and the tracepoints, which no kernel has, that it passes for.
#pragma once

#include "sonde/bpf/tracer.h"
#include "sonde/capture/description.h"

namespace sonde::bpf {

// Its events are reads, writes, their failures, and syncs. Without `all_files`, only regular files are read and
// written.
Program file_io_program(bool all_files);
// Turns those events, which a recording lists first, into tracepoints, and adds their formats.
void describe_file_io(perfdata::Metadata& metadata, capture::TracingData& tracing);

}  // namespace sonde::bpf
