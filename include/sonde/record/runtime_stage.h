// Shows a runtimes::Tracker each round's records before any later stage has its samples.
#pragma once

#include <vector>

#include "sonde/capture/sink.h"
#include "sonde/runtimes/tracker.h"

namespace sonde::record {

class RuntimeStage : public capture::Stage {
 public:
  // With `names`, for samples that nothing unwinds, it names their addresses itself. It then holds each round back to
  // its end.
  RuntimeStage(capture::RecordSink& next, const std::vector<perfdata::Event>& events, runtimes::Tracker& tracker,
               bool names)
      : Stage(next), events_(events), tracker_(tracker), names_(names) {}

  Status write(std::string_view records) override;
  Status adopt(const perfdata::Chunk& chunk) override;
  Status end_round() override;
  Status snapshot() override;
  Status finish() override;

 private:
  Status pass_round_on();
  void append_named(perfdata::Record record);

  perfdata::EventTable events_;
  runtimes::Tracker& tracker_;
  bool names_;
  std::vector<perfdata::Chunk> round_;
  std::vector<uint64_t> addresses_;
  runtimes::Edits edits_;
  std::string out_;
};

// Gives the sample that lies in `out` from `start` on its runtimes' frames.
void add_runtime_frames(std::string& out, size_t start, runtimes::Edits& edits);

}  // namespace sonde::record
