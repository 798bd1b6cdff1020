// Writes what has been recorded already, by sonde or by another tool, as a Perfetto trace.
#pragma once

#include <map>

#include "sonde/base/output.h"
#include "sonde/perfetto/sample_encoder.h"
#include "sonde/timeline/perf_import.h"
#include "sonde/timeline/trace.h"

namespace sonde::perfetto {

void write_trace(timeline::Trace& trace, Output& out);

// The samples of any number of recordings. Each of their events gets a sequence of its own.
class SampleWriter : public timeline::SampleSink {
 public:
  void begin_recording(replay::Replay& replay, bool inlined, Write write) override;
  void add(const replay::Sample& sample) override;
  void add_loss(const replay::Sample& when, uint64_t count) override;
  void end_recording() override;

 private:
  replay::Replay* replay_ = nullptr;
  bool inlined_ = false;
  Write write_;
  uint32_t next_sequence_id_ = sequence::kFirstSamples;
  std::map<uint32_t, SampleEncoder> encoders_;  // by event
};

}  // namespace sonde::perfetto
