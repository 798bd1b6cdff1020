#include "sonde/timeline/stack_samples.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/profile/event.h"

namespace sonde::timeline {

void StackSamples::begin_recording(replay::Replay& replay, bool inlined, Write /*write*/) {
  replay_ = &replay;
  inlined_ = inlined;
}

uint32_t StackSamples::label_of(replay::FunctionId function) {
  const auto [known, is_new] = labels_by_function_.try_emplace(function);
  if (!is_new) return known->second;
  flamegraph::Label label = flamegraph::label_of(replay_->frames().function(function));
  known->second = label_ids_.try_emplace({label.name, label.module, label.kind}, labels_.size()).first->second;
  if (known->second == labels_.size()) labels_.push_back(std::move(label));
  return known->second;
}

// The types of core of a hybrid CPU have one event between them.
uint32_t StackSamples::event_of(uint32_t recorded) {
  const auto [known, is_new] = event_ids_.try_emplace(recorded);
  if (!is_new) return known->second;
  const profile::Event event{replay_->event_name(recorded)};
  const std::optional<profile::Event::OnCore> on_core = event.on_core();
  const std::string& name = on_core ? on_core->name : event.name;
  known->second = std::ranges::find(events_, name) - events_.begin();
  if (known->second == events_.size()) events_.push_back(name);
  return known->second;
}

// An interpreter's own frames are left out, as the flame graph's page starts by doing.
uint32_t StackSamples::callee(uint32_t caller, replay::FrameId frame) {
  const uint32_t label = label_of(replay_->frames()[frame].function);
  if (labels_[label].kind == flamegraph::CodeKind::kInterpreter) return caller;
  const uint32_t node = node_ids_.try_emplace({caller, label}, nodes_.size()).first->second;
  if (node == nodes_.size()) nodes_.push_back({caller, label});
  return node;
}

void StackSamples::add(const replay::Sample& sample) {
  if (!(replay_->metadata().events[sample.recorded_event].attr.sample_type & PERF_SAMPLE_TIME)) {
    ++timeless_;
    return;
  }
  collect_frames(*replay_, sample, inlined_, stack_);
  uint32_t node = kRoot;
  for (const replay::FrameId frame : stack_) node = callee(node, frame);
  samples_.push_back({sample.time, sample.period, std::max(sample.tid, 0), sample.cpu, event_of(sample.event), node});
  Task& task = tasks_[sample.tid];
  task.tgid = std::max(sample.pid, 0);
  if (sample.thread->named && task.name != sample.thread->name) task.name = sample.thread->name;
}

void StackSamples::end_recording() {
  std::ranges::stable_sort(samples_, {}, &Sample::time);
  labels_by_function_.clear();
  event_ids_.clear();
  replay_ = nullptr;
}

void StackSamples::join(Trace& trace) const {
  trace.samples = this;
  for (const auto& [tid, sampled] : tasks_) {
    Task& task = trace.task(tid);
    if (task.name.empty()) task.name = sampled.name;
    if (task.tgid == 0) task.tgid = sampled.tgid;
  }
  if (lost_ != 0) trace.warnings.push_back({fmt::format("up to {} samples were lost", format_count(lost_))});
  if (timeless_ != 0)
    trace.warnings.push_back({fmt::format("{} samples have no time, and were left out", format_count(timeless_)),
                              "'sonde flamegraph' shows them"});
}

}  // namespace sonde::timeline
