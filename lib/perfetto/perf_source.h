// linux.perf: samples every CPU on the boot clock, and names the stacks as it goes so that stopping is quick.
// The recorder drains its rings on one thread and calls this from another, because reading a large program's symbols
// must hold up neither those rings nor ftrace's.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/perfetto/sample_encoder.h"
#include "sonde/perfetto/trace_store.h"
#include "sonde/record/recorder_thread.h"
#include "sonde/record/replay_sink.h"

namespace sonde::perfetto {

class PerfSource : replay::Consumer {
 public:
  static Result<std::unique_ptr<PerfSource>> open(const PerfConfig& config, uint32_t sequence_id, TraceStore& store,
                                                  const Console& console);

  Status start(RunLoop& loop);
  // After start(). request_stop() returns at once, and join() waits until the store has everything.
  void request_stop() { thread_->request_stop(); }
  Status join();
  // After join().
  uint64_t samples() const { return samples_; }
  std::vector<Notice> losses();

 private:
  PerfSource(PerfConfig config, std::unique_ptr<record::Recorder> recorder, SampleEncoding encoding, ChunkSink sink);
  void on_sample(const replay::Sample& sample) override;
  void on_record(perfdata::Record record, const replay::Sample& when) override;
  void on_pause() override;
  void measure_suspension();
  replay::Sample on_boot_clock(replay::Sample sample) const;
  bool in_scope(const replay::Sample& sample);

  PerfConfig config_;
  absl::flat_hash_map<std::pair<int32_t, replay::CommId>, bool> scope_;  // by process and name, which exec changes
  uint64_t samples_ = 0;
  uint64_t suspended_nanos_ = 0;
  uint64_t flushed_at_ = 0;
  record::Losses recorder_losses_;
  record::ReplaySink sink_;
  SampleEncoder encoder_;
  // These run threads that use all of the above, so they come last.
  std::unique_ptr<record::Recorder> recorder_;
  std::unique_ptr<record::RecorderThread> thread_;
};

}  // namespace sonde::perfetto
