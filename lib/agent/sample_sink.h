// The end of one recorder's stages: replays its records, labels each sample, and hands it to the collector.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <deque>

#include "sonde/agent/collector.h"
#include "sonde/capture/sink.h"
#include "sonde/profile/labels.h"
#include "sonde/replay/replay.h"

namespace sonde::agent {

class SampleSink final : public capture::RecordSink, private replay::BatchConsumer {
 public:
  // `labels` go on every sample, and a service among them takes the place of the sample's own.
  SampleSink(perfdata::Metadata metadata, const std::vector<profile::Label>& labels, Collector& collector,
             Metrics& metrics);

  Status write(std::string_view records) override { return adopt(perfdata::Chunk::copy_of(records)); }
  Status adopt(const perfdata::Chunk& chunk) override;
  Status end_round() override;
  Status finish() override;

  // How many functions of Python, Java and the like the recorder has named. It can forget none. Any thread may ask.
  uint64_t runtime_functions() const { return runtime_functions_; }

 private:
  PipelineSize size() const override { return PipelineSize(1); }
  uint64_t batch_bytes() const override;
  void work(const replay::Batch& batch, replay::BatchReader& reader, unsigned slot, unsigned worker) override;
  bool commit(const replay::Batch& /*batch*/, unsigned /*slot*/) override { return true; }

  void deliver();
  void take(const replay::Sample& sample, replay::BatchReader& reader);
  std::string cgroup_of(const replay::Sample& sample, const replay::CgroupNames& names);
  std::string_view process_of(const replay::Sample& sample);

  const perfdata::Metadata metadata_;
  replay::Replay replay_;
  Collector& collector_;
  Metrics& metrics_;
  std::vector<exporters::pprof::Label> labels_;  // the user's, and then those of the sample in hand
  const size_t users_labels_;
  bool has_users_service_ = false;

  absl::flat_hash_map<int32_t, std::string> cgroups_of_processes_;
  uint64_t cgroups_read_at_ = 0;
  std::deque<uint64_t> empty_round_ends_;  // since the last sample
  replay::Losses losses_told_;
  std::atomic<uint64_t> runtime_functions_ = 0;
};

}  // namespace sonde::agent
