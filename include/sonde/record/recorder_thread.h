// Drives a recorder from a thread of its own, for a command whose loop has other work that must not hold up the rings.
#pragma once

#include <memory>

#include "sonde/base/run_loop.h"
#include "sonde/base/thread.h"
#include "sonde/base/wake_flag.h"
#include "sonde/record/recorder.h"

namespace sonde::record {

class RecorderThread {
 public:
  // Starts the recorder on the calling thread, and goes on from another. Until join(), use only its metadata().
  // Where there is no other thread, a timer of `loop` drives it, and `loop` must not wait once this is destroyed.
  static Result<std::unique_ptr<RecorderThread>> start(Recorder& recorder, capture::RecordSink& sink, RunLoop& loop);
  RecorderThread(const RecorderThread&) = delete;
  ~RecorderThread();

  // Readable once the recorder has finished or failed.
  int ended_fd() const { return ended_.fd(); }
  bool has_ended() const { return ended_.is_raised(); }
  // Returns at once.
  void request_stop() { stop_.raise(); }
  // Stops it, and waits until the sink has had everything.
  Status join();

 private:
  RecorderThread(Recorder& recorder, WakeFlag stop, WakeFlag ended)
      : recorder_(recorder), stop_(std::move(stop)), ended_(std::move(ended)) {}
  Status run();
  Status step_without_thread();

  Recorder& recorder_;
  WakeFlag stop_;
  WakeFlag ended_;
  Status outcome_;
  std::jthread thread_;  // last, so that it ends before the rest is destroyed
};

}  // namespace sonde::record
