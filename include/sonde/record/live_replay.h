// A capture that is replayed on the caller's thread, for a view that also draws what it has counted.
// The rings are drained from another thread, so that reading a large program's symbols loses nothing.
//
//   SONDE_TRY(live->start());
//   while (SONDE_TRY(live->wait(key_fd))) {
//     live->feed_replay();
//     live->replay().deliver(consumer);
//   }
//   SONDE_TRY(live->finish());
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "sonde/base/run_loop.h"
#include "sonde/record/recorder_thread.h"
#include "sonde/replay/replay.h"

namespace sonde::record {

class LiveReplay {
 public:
  // Call it before starting any thread, as for RunLoop::create().
  static Result<std::unique_ptr<LiveReplay>> open(RecorderOptions options, replay::ReplayOptions replay_options,
                                                  const Console& console);
  LiveReplay(const LiveReplay&) = delete;
  ~LiveReplay();

  const perfdata::Metadata& metadata() const { return recorder_->metadata(); }
  replay::Replay& replay() { return replay_; }

  Status start();
  // Until a round has come, as one does several times a second, or `wake_fd` is readable. False once the capture is
  // over: the target has exited, or a signal says so.
  Result<bool> wait(int wake_fd = -1);
  // Gives the replay the rounds that have come, and after finish() the end of its input.
  void feed_replay();
  // How much of the capture the replay can now deliver, for working out rates. Ordering keeps it a round or two behind
  // the clock.
  uint64_t fed_nanos() const { return fed_nanos_; }
  // Stops the capture, and warns of anything lost.
  Status finish();

 private:
  class Inbox;

  LiveReplay(RunLoop loop, std::unique_ptr<Inbox> inbox, std::unique_ptr<Recorder> recorder,
             replay::ReplayOptions replay_options, const Console& console);

  // Each of the first four is used by the next, and must outlive it.
  RunLoop loop_;
  std::unique_ptr<Inbox> inbox_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<RecorderThread> thread_;
  replay::Replay replay_;
  const Console& console_;
  uint64_t started_at_ = 0;
  std::optional<uint64_t> finished_at_;
  std::deque<uint64_t> round_ends_;  // of the rounds whose records are still held back
  uint64_t fed_nanos_ = 0;
};

}  // namespace sonde::record
