// A sink that replays records as they come, with no file between: the consumer sees samples in time order, as it would
// from a recording. It is called on the recorder's thread, so one that is slow makes the recorder shed load.
#pragma once

#include <atomic>

#include "sonde/capture/sink.h"
#include "sonde/replay/replay.h"

namespace sonde::record {

class ReplaySink : public capture::RecordSink {
 public:
  // The consumer's on_pause() is called after each round, several times a second.
  ReplaySink(perfdata::Metadata metadata, replay::ReplayOptions options, replay::Consumer& consumer);

  // The consumer's to use. Other threads may use these before the recorder starts and after it has finished.
  replay::Replay& replay() { return replay_; }
  uint64_t samples() const { return samples_; }

  Status write(std::string_view records) override;
  Status adopt(const perfdata::Chunk& chunk) override;
  Status end_round() override;
  Status finish() override;
  bool wants_more() const override { return wants_more_; }

 private:
  void deliver();

  perfdata::Metadata metadata_;
  replay::Replay replay_;
  replay::Consumer& consumer_;
  uint64_t samples_ = 0;
  std::atomic<bool> wants_more_ = true;
};

}  // namespace sonde::record
