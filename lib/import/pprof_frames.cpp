#include "pprof_frames.h"

#include <absl/hash/hash.h>

#include "sonde/base/text.h"

namespace sonde::importers {
namespace {

// Empty for what is not hex, as the build id of a Go program may be.
std::string bytes_of_hex(std::string_view hex) {
  constexpr int kBase = 16;
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    const auto byte = parse_integer<uint8_t>(hex.substr(0, 2), kBase);
    if (!byte) return "";
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

}  // namespace

void PprofFrames::begin(const exporters::pprof::Message& message) {
  message_ = &message;
  calls_.assign(message.locations.size(), {});
  called_.clear();
}

// The reason is part of the key, since a file in which all of an object's code has names gives none.
NamedObject& PprofFrames::object_of(const exporters::pprof::Mapping& mapping) {
  std::shared_ptr<NamedObject>& object = objects_[absl::HashOf(mapping.file, mapping.build_id, mapping.problem)];
  if (object) return *object;
  Error problem{std::string(mapping.problem), std::string(mapping.hint)};
  if (problem.message.empty()) problem = {"the profile does not name these addresses", "symbolize it with 'pprof'"};
  object = NamedObject::at(mapping.file, std::move(problem), bytes_of_hex(mapping.build_id));
  return *object;
}

replay::FrameId PprofFrames::intern(replay::DescribedFrame frame, NamedObject& object) {
  const profile::ProfileOptions& keep = profile_.options();
  if (!keep.leaf_addresses && !keep.stack_addresses) frame.where = {};
  // A named function's address differs between builds, and says nothing more.
  if (!frame.name.empty()) frame.address = 0;
  const std::string_view build = frame.name.empty() ? object.build_id() : std::string_view();
  const uint64_t hash = absl::HashOf(object.path(), build, frame.name, frame.kind, frame.address, frame.kernel,
                                     frame.where.file, frame.where.line);
  replay::Frames& frames = profile_.frames();
  const replay::FrameId id = frame_ids_.find_or_add(hash, frames.size());
  if (id < frames.size()) return id;
  frame.object = &object;
  frame.where.file = object.keep(frame.where.file);
  return frames.add(frame);
}

void PprofFrames::add_calls(const exporters::pprof::Location& location) {
  using replay::FrameKind;
  using replay::RuntimeFrames;
  const exporters::pprof::Mapping mapping =
      location.mapping ? message_->mapping(location.mapping) : exporters::pprof::Mapping();
  NamedObject& object = object_of(mapping);
  if (object.is_source() && shown_ == RuntimeFrames::kNone) return;
  replay::DescribedFrame frame{.kind = object.frame_kind(location.address),
                               .address = location.address - mapping.start + mapping.offset,
                               .kernel = object.is_in_kernel(location.address)};
  if (location.lines.empty()) called_.push_back(intern(frame, object));
  for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
    const exporters::pprof::Function& function = message_->function(line->function);
    if (function.of_interpreter && shown_ == RuntimeFrames::kWithoutInterpreter) return;
    if (function.of_interpreter && shown_ == RuntimeFrames::kInterpreterMarked) frame.kind = FrameKind::kInterpreter;
    frame.name = function.name.empty() ? function.system_name : function.name;
    if (function.lacks_symbol) frame.name = {};
    frame.where = {function.file, line->line};
    called_.push_back(intern(frame, object));
    if (!profile_.options().inlined) return;
    frame.kind = FrameKind::kInlined;
  }
}

std::span<const replay::FrameId> PprofFrames::calls_at(uint32_t location) {
  Calls& calls = calls_[location - 1];
  if (!calls.is_known) {
    calls.is_known = true;
    calls.begin = called_.size();
    add_calls(message_->location(location));
    calls.count = called_.size() - calls.begin;
  }
  return std::span(called_).subspan(calls.begin, calls.count);
}

replay::FrameId PprofFrames::nowhere() {
  return intern({.name = "[unknown]", .kind = replay::FrameKind::kNative}, object_of({}));
}

}  // namespace sonde::importers
