// linux.perf: samples every CPU on the boot clock, and symbolises as it goes so that stopping is quick.
// One thread drains its rings and another symbolises, because reading a large program's symbols must hold up neither
// those rings nor ftrace's.
#pragma once

#include <memory>
#include <thread>

#include "sonde/capture/sampler.h"
#include "sonde/perfetto/sample_encoder.h"
#include "sonde/perfetto/trace_store.h"

namespace sonde::perfetto {

class PerfSource : capture::RecordSink, replay::Consumer {
 public:
  static Result<std::unique_ptr<PerfSource>> open(const PerfConfig& config, uint32_t sequence_id, TraceStore& store);
  ~PerfSource() override;

  Status start();
  // Returns at once; join() waits.
  void request_stop() { stop_.write_end.reset(); }
  Status join();
  // After join().
  uint64_t samples() const { return samples_; }
  std::vector<Notice> losses() const;

 private:
  PerfSource(PerfConfig config, capture::Sampler sampler) : config_(std::move(config)), sampler_(std::move(sampler)) {}
  Status run();
  Status write(std::string_view records) override;
  Status end_round() override;
  void on_sample(const replay::Sample& sample) override;
  void on_record(perfdata::Record record, const replay::Sample& when) override;
  bool in_scope(const replay::Sample& sample);

  PerfConfig config_;
  capture::Sampler sampler_;
  perfdata::Metadata metadata_;
  std::optional<replay::Replay> replay_;
  std::optional<SampleEncoder> encoder_;
  absl::flat_hash_map<std::pair<int32_t, replay::CommId>, bool> scope_;
  uint64_t samples_ = 0, flushed_at_ = 0;
  Pipe stop_;
  Status status_;
  std::thread thread_;
};

}  // namespace sonde::perfetto
