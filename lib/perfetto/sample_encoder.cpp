#include "sonde/perfetto/sample_encoder.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/timeline/perf_import.h"

namespace sonde::perfetto {
namespace {

// Perfetto's ids start at 1, and a replay's at 0.
uint64_t interned_id(uint64_t id) { return id + 1; }

// A packet must have a time for Perfetto to place it.
uint64_t packet_time(const replay::Sample& sample) { return std::max<uint64_t>(sample.time, 1); }

std::string mapping_path(const symbols::Object& object) {
  if (object.kind() == symbols::ObjectKind::kKernel) return "kernel";  // the name by which Perfetto knows it
  if (object.kind() == symbols::ObjectKind::kFile) return object.path();
  return fmt::format("{}{}", object.kind_prefix(), object.name());
}

}  // namespace

void SampleEncoder::begin_chunk(uint64_t time) {
  if (chunk_.size() >= encoding_.chunk_size) flush();
  if (!chunk_.empty()) return;
  Packet packet(chunk_, time, encoding_.sequence_id);
  packet.fields().add_uint32(proto::TracePacket::kSequenceFlags, proto::kStateCleared);
  Builder<proto::TracePacketDefaults> defaults(packet.fields(), proto::TracePacket::kDefaults);
  Builder<proto::PerfSampleDefaults> of_samples(defaults, proto::TracePacketDefaults::kPerfSample);
  Builder<proto::Timebase> timebase(of_samples, proto::PerfSampleDefaults::kTimebase);
  add_text(timebase, proto::Timebase::kName, encoding_.counter_name);
}

void SampleEncoder::name_thread(const replay::Sample& sample) {
  if (!sample.thread || !sample.thread->named || sample.tid <= 0 || sample.pid <= 0) return;
  const auto [entry, is_new] = interned_.threads.try_emplace(sample.tid, sample.thread->comm);
  if (!is_new && entry->second == sample.thread->comm) return;
  entry->second = sample.thread->comm;
  const std::string& name = replay_.comm(sample.thread->comm);
  chunk_ += process_tree_packet(sample.time, {{sample.tid, sample.pid, name, {name}}});
}

void SampleEncoder::collect_stack(const replay::Sample& sample) {
  timeline::collect_frames(replay_, sample, encoding_.inlined, stack_);
  std::erase_if(stack_, [this](replay::FrameId frame) {
    return !(replay_.frames()[frame].kernel ? encoding_.kernel_frames : encoding_.user_frames);
  });
}

uint64_t SampleEncoder::intern_mapping(Builder<proto::InternedData>& interned, const symbols::Object& object) {
  const auto [entry, is_new] = interned_.mappings.try_emplace(&object, interned_.mappings.size() + 1);
  if (!is_new) return entry->second;
  const uint64_t first_part = interned_.path_parts + 1;
  const std::string path = mapping_path(object);
  for (const std::string_view part : split(path, '/')) {
    ++interned_.path_parts;
    add_interned_string(interned, proto::InternedData::kMappingPaths, interned_.path_parts, part);
  }
  add_interned_string(interned, proto::InternedData::kBuildIds, entry->second, object.build_id());
  Builder<proto::Mapping> mapping(interned, proto::InternedData::kMappings);
  mapping.add_uint64(proto::Mapping::kId, entry->second);
  mapping.add_uint64(proto::Mapping::kBuildId, entry->second);
  for (uint64_t part = first_part; part <= interned_.path_parts; ++part)
    mapping.add_uint64(proto::Mapping::kPathPartIds, part);
  return entry->second;
}

void SampleEncoder::intern_frame(Builder<proto::InternedData>& interned, replay::FrameId id) {
  if (!interned_.frames.insert(id).second) return;
  const replay::Frame& frame = replay_.frames()[id];
  if (interned_.functions.insert(frame.function).second)
    add_interned_string(interned, proto::InternedData::kFunctionNames, interned_id(frame.function),
                        replay_.frames().function(frame.function).name);
  const uint64_t mapping = intern_mapping(interned, *frame.object);
  Builder<proto::Frame> entry(interned, proto::InternedData::kFrames);
  entry.add_uint64(proto::Frame::kId, interned_id(id));
  entry.add_uint64(proto::Frame::kFunctionNameId, interned_id(frame.function));
  entry.add_uint64(proto::Frame::kMappingId, mapping);
  entry.add_uint64(proto::Frame::kRelativeAddress, frame.address);
}

uint64_t SampleEncoder::intern_stack(Builder<proto::InternedData>& interned) {
  const auto [entry, is_new] = interned_.stacks.try_emplace(stack_, interned_.stacks.size() + 1);
  if (!is_new) return entry->second;
  for (const replay::FrameId frame : stack_) intern_frame(interned, frame);
  Builder<proto::Callstack> callstack(interned, proto::InternedData::kCallstacks);
  callstack.add_uint64(proto::Callstack::kId, entry->second);
  for (const replay::FrameId frame : stack_) callstack.add_uint64(proto::Callstack::kFrameIds, interned_id(frame));
  return entry->second;
}

// Returns the id of the sample's stack, or 0 where it has none.
uint64_t SampleEncoder::add_interned(Packet& packet) {
  if (stack_.empty()) return 0;
  Builder<proto::InternedData> interned(packet.fields(), proto::TracePacket::kInternedData);
  return intern_stack(interned);
}

void SampleEncoder::add(const replay::Sample& sample) {
  begin_chunk(sample.time);
  name_thread(sample);
  if (encoding_.stacks) collect_stack(sample);
  Packet packet(chunk_, packet_time(sample), encoding_.sequence_id);
  packet.fields().add_uint32(proto::TracePacket::kSequenceFlags, proto::kNeedsState);
  const uint64_t callstack = add_interned(packet);
  uint64_t& count = counts_[sample.cpu];
  count += sample.period;
  Builder<proto::PerfSample> message(packet.fields(), proto::TracePacket::kPerfSample);
  message.add_uint32(proto::PerfSample::kCpu, std::max(sample.cpu, 0));
  message.add_uint32(proto::PerfSample::kPid, std::max(sample.pid, 0));
  message.add_uint32(proto::PerfSample::kTid, std::max(sample.tid, 0));
  if (callstack != 0) message.add_uint64(proto::PerfSample::kCallstackId, callstack);
  message.add_uint32(proto::PerfSample::kCpuMode, sample.cpu_mode());  // numbered as the kernel numbers them
  message.add_uint64(proto::PerfSample::kTimebaseCount, count);
}

void SampleEncoder::add_loss(const replay::Sample& when, uint64_t count) {
  begin_chunk(when.time);
  Packet packet(chunk_, packet_time(when), encoding_.sequence_id);
  Builder<proto::PerfSample> message(packet.fields(), proto::TracePacket::kPerfSample);
  message.add_uint32(proto::PerfSample::kCpu, std::max(when.cpu, 0));
  message.add_uint64(proto::PerfSample::kRecordsLost, count);
}

void SampleEncoder::flush() {
  if (!chunk_.empty()) sink_(std::move(chunk_));
  chunk_.clear();
  interned_ = {};
}

}  // namespace sonde::perfetto
