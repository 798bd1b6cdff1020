// Samples for the timeline's page: each at its time, with its stack as a node of one tree.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sonde/flamegraph/label.h"
#include "sonde/timeline/perf_import.h"

namespace sonde::timeline {

class StackSamples : public SampleSink {
 public:
  static constexpr uint32_t kRoot = 0;
  struct Node {
    uint32_t parent, label;
  };
  struct Sample {
    uint64_t time, period;
    int32_t tid, cpu;
    uint32_t event, node;
  };

  void begin_recording(replay::Replay& replay, bool inlined, Write write) override;
  void add(const replay::Sample& sample) override;
  void add_loss(const replay::Sample& /*when*/, uint64_t count) override { lost_ += count; }
  void end_recording() override;
  void join(Trace& trace) const override;

  const std::vector<Sample>& samples() const { return samples_; }  // in time order
  const std::vector<Node>& nodes() const { return nodes_; }        // each after its parent
  const std::vector<flamegraph::Label>& labels() const { return labels_; }
  const std::vector<std::string>& events() const { return events_; }

 private:
  uint32_t label_of(replay::FunctionId function);
  uint32_t event_of(uint32_t recorded);
  uint32_t callee(uint32_t caller, replay::FrameId frame);

  std::vector<Sample> samples_;
  std::vector<Node> nodes_{{kRoot, 0}};
  std::vector<flamegraph::Label> labels_{{"all", "", flamegraph::CodeKind::kThread}};
  std::vector<std::string> events_;
  absl::flat_hash_map<int32_t, Task> tasks_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> node_ids_;
  absl::flat_hash_map<std::tuple<std::string, std::string, flamegraph::CodeKind>, uint32_t> label_ids_;
  uint64_t lost_ = 0, timeless_ = 0;

  // Of the recording in hand.
  replay::Replay* replay_ = nullptr;
  bool inlined_ = false;
  std::vector<replay::FrameId> stack_;
  absl::flat_hash_map<replay::FunctionId, uint32_t> labels_by_function_;
  absl::flat_hash_map<uint32_t, uint32_t> event_ids_;
};

}  // namespace sonde::timeline
