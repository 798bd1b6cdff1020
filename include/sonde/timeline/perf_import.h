// Takes a perf.data recording's tracepoints into a Trace, and hands its other samples on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sonde/replay/recording.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

// For a format that has a place for samples. It writes them as they come, or keeps them.
class SampleSink {
 public:
  using Write = std::function<void(std::string bytes)>;

  virtual ~SampleSink() = default;
  virtual void begin_recording(replay::Replay& replay, bool inlined, Write write) = 0;
  virtual void add(const replay::Sample& sample) = 0;
  virtual void add_loss(const replay::Sample& when, uint64_t count) = 0;
  virtual void end_recording() = 0;
  // Before the trace is written, for a sink that has kept its samples.
  virtual void join(Trace& /*trace*/) const {}
};

// For a sink: the frames of the sample that the replay has in hand, root first. One without a stack has its leaf.
void collect_frames(replay::Replay& replay, const replay::Sample& sample, bool inlined,
                    std::vector<replay::FrameId>& frames);

struct PerfImportCounts {
  uint64_t tracepoints = 0, samples = 0;
};

// The trace takes its names from the recording, which must outlive it. `samples` has begun this recording; without
// one, samples that are not tracepoints are only counted. Those outside `times` are dropped, unless that is empty.
Result<PerfImportCounts> import_recording(replay::Recording& recording, SampleSink* samples, Trace& trace,
                                          std::vector<replay::TimeRange> times = {});

}  // namespace sonde::timeline
