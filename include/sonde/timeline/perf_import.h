// Takes a perf.data recording's tracepoints into a Trace, and its other samples into Perfetto's form.
#pragma once

#include "sonde/replay/recording.h"
#include "sonde/timeline/perfetto_packet.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

struct PerfImportOptions {
  // Where samples that are not tracepoints go. Without it they are only counted.
  ChunkSink samples;
  bool inlined = false;
  uint32_t next_sequence_id = sequence::kFirstSamples;  // advanced, for the next recording
};

struct PerfImportCounts {
  uint64_t tracepoints = 0, samples = 0;
};

// The trace takes its names from the recording, which must outlive it.
Result<PerfImportCounts> import_recording(replay::Recording& recording, PerfImportOptions& options, Trace& trace);

}  // namespace sonde::timeline
