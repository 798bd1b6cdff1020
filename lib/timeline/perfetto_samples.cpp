#include "sonde/timeline/perfetto_samples.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::timeline {
namespace {

namespace interned_field {
constexpr uint32_t kFunctionNames = 5, kFrames = 6, kCallstacks = 7, kBuildIds = 16, kMappingPaths = 17, kMappings = 19;
}
namespace sample_field {
constexpr uint32_t kCpu = 1, kPid = 2, kTid = 3, kCallstack = 4, kCpuMode = 5, kCount = 6, kRecordsLost = 17;
}

void add_interned_string(Proto& interned, uint32_t field, uint64_t id, std::string_view text) {
  Proto entry(interned, field);
  entry.add_uint64(1, id);
  add_text(entry, 2, text);
}

std::string_view mapping_path(const symbols::Object& object) {
  if (object.kind() == symbols::ObjectKind::kKernel) return "kernel";  // the name by which Perfetto knows it
  return object.kind() == symbols::ObjectKind::kFile ? object.path() : object.name();
}

}  // namespace

void SampleEncoder::begin_chunk(uint64_t time) {
  if (chunk_.size() >= encoding_.chunk_size) flush();
  if (!chunk_.empty()) return;
  Packet packet(chunk_, time, encoding_.sequence_id);
  packet.fields().add_uint32(packet::kSequenceFlags, packet::kStateCleared);
  Proto defaults = packet.message(packet::kDefaults), of_samples(defaults, 12), timebase(of_samples, 1);
  add_text(timebase, 10, encoding_.counter_name);
}

void SampleEncoder::name_thread(const replay::Sample& sample) {
  if (!sample.thread || !sample.thread->named || sample.tid <= 0 || sample.pid <= 0) return;
  const auto [entry, is_new] = interned_.threads.try_emplace(sample.tid, sample.thread->comm);
  if (std::exchange(entry->second, sample.thread->comm) == sample.thread->comm && !is_new) return;
  const std::string& name = replay_.comm(sample.thread->comm);
  chunk_ += process_tree_packet(sample.time, {{sample.tid, sample.pid, name, {name}}});
}

void SampleEncoder::collect_stack(const replay::Sample& sample) {
  stack_.clear();
  const auto add = [this](replay::FrameId frame) {
    if (!(replay_.frames()[frame].kernel ? encoding_.kernel_frames : encoding_.user_frames)) return;
    const auto frames =
        encoding_.inlined ? replay_.frames().with_inlined(frame) : std::span<const replay::FrameId>(&frame, 1);
    stack_.insert(stack_.end(), frames.begin(), frames.end());
  };
  const replay::Stack stack = replay_.stack(sample);
  for (const replay::FrameId frame : stack.frames) add(frame);
  if (stack.frames.empty()) add(replay_.leaf(sample));
  std::reverse(stack_.begin(), stack_.end());
}

uint64_t SampleEncoder::intern_mapping(Proto& interned, const symbols::Object& object) {
  const auto [entry, is_new] = interned_.mappings.try_emplace(&object, interned_.mappings.size() + 1);
  if (!is_new) return entry->second;
  const uint64_t first_part = interned_.path_parts + 1;
  for (const std::string_view part : split(mapping_path(object), '/'))
    add_interned_string(interned, interned_field::kMappingPaths, ++interned_.path_parts, part);
  add_interned_string(interned, interned_field::kBuildIds, entry->second, object.build_id());
  Proto mapping(interned, interned_field::kMappings);
  mapping.add_uint64(1, entry->second);
  mapping.add_uint64(2, entry->second);
  for (uint64_t part = first_part; part <= interned_.path_parts; ++part) mapping.add_uint64(7, part);
  return entry->second;
}

// Perfetto's ids start at 1.
void SampleEncoder::intern_frame(Proto& interned, replay::FrameId id) {
  if (!interned_.frames.insert(id).second) return;
  const replay::Frame& frame = replay_.frames()[id];
  if (interned_.functions.insert(frame.function).second)
    add_interned_string(interned, interned_field::kFunctionNames, frame.function + 1,
                        replay_.frames().function(frame.function).name);
  const uint64_t mapping = intern_mapping(interned, *frame.object);
  Proto entry(interned, interned_field::kFrames);
  entry.add_uint64(1, id + 1);
  entry.add_uint64(2, frame.function + 1);
  entry.add_uint64(3, mapping);
  entry.add_uint64(4, frame.address);
}

uint64_t SampleEncoder::intern_stack(Proto& interned) {
  const auto [entry, is_new] = interned_.stacks.try_emplace(stack_, interned_.stacks.size() + 1);
  if (!is_new) return entry->second;
  for (const replay::FrameId frame : stack_) intern_frame(interned, frame);
  Proto callstack(interned, interned_field::kCallstacks);
  callstack.add_uint64(1, entry->second);
  for (const replay::FrameId frame : stack_) callstack.add_uint64(2, frame + 1);
  return entry->second;
}

void SampleEncoder::add(const replay::Sample& sample) {
  begin_chunk(sample.time);
  name_thread(sample);
  if (encoding_.stacks) collect_stack(sample);
  Packet packet(chunk_, std::max<uint64_t>(sample.time, 1), encoding_.sequence_id);
  packet.fields().add_uint32(packet::kSequenceFlags, packet::kNeedsState);
  uint64_t callstack = 0;
  if (Proto interned = packet.message(packet::kInternedData); !stack_.empty()) callstack = intern_stack(interned);
  Proto message = packet.message(packet::kPerfSample);
  message.add_uint32(sample_field::kCpu, std::max(sample.cpu, 0));
  message.add_uint32(sample_field::kPid, std::max(sample.pid, 0));
  message.add_uint32(sample_field::kTid, std::max(sample.tid, 0));
  if (callstack != 0) message.add_uint64(sample_field::kCallstack, callstack);
  message.add_uint32(sample_field::kCpuMode, sample.cpu_mode());  // numbered as the kernel numbers them
  message.add_uint64(sample_field::kCount, counts_[sample.cpu] += sample.period);
}

void SampleEncoder::add_loss(const replay::Sample& when, uint64_t count) {
  begin_chunk(when.time);
  Packet packet(chunk_, std::max<uint64_t>(when.time, 1), encoding_.sequence_id);
  Proto message = packet.message(packet::kPerfSample);
  message.add_uint32(sample_field::kCpu, std::max(when.cpu, 0));
  message.add_uint64(sample_field::kRecordsLost, count);
}

void SampleEncoder::flush() {
  if (!chunk_.empty()) sink_(std::exchange(chunk_, {}));
  interned_ = {};
}

}  // namespace sonde::timeline
