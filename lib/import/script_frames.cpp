#include "script_frames.h"

#include <absl/hash/hash.h>

namespace sonde::importers {

NamedObject& ScriptFrames::object_at(std::string_view path) {
  std::shared_ptr<NamedObject>& object = objects_[path];
  if (!object)
    object = NamedObject::at(
        path, {"it comes from text, which holds no code and no other names", "read the recording itself"});
  return *object;
}

replay::FrameId ScriptFrames::add(const Line& line, std::string_view path) {
  NamedObject& object = object_at(path);
  const uint64_t address = line.frame.address;
  const replay::FrameKind kind = line.frame.inlined ? replay::FrameKind::kInlined : object.frame_kind(address);
  return frames_.add(replay::DescribedFrame{.object = &object,
                                            .name = line.frame.name,
                                            .kind = kind,
                                            .address = address,
                                            .kernel = object.is_in_kernel(address),
                                            .where = {object.keep(line.source.file), line.source.line}});
}

std::span<const ScriptFrames::Call> ScriptFrames::resolve(std::span<const ScriptFrame> leaf_first) {
  calls_.clear();
  uint32_t outer = HashIndex::kAbsent;  // the line of the latest call that has an address of its own
  for (auto text = leaf_first.rbegin(); text != leaf_first.rend(); ++text) {
    const uint32_t id = line_ids_.find_or_add(absl::HashOf(text->text, text->source), lines_.size());
    if (id == lines_.size()) {
      Line parsed{parse_frame_line(text->text).value_or(FrameLine()),
                  parse_source_line(text->source).value_or(SourceLine())};
      parsed.frame.inlined |= parsed.source.inlined;
      lines_.push_back(parsed);
    }
    const Line& line = lines_[id];
    const bool shares_address =
        line.frame.inlined && outer != HashIndex::kAbsent && lines_[outer].frame.address == line.frame.address;
    if (!shares_address) outer = id;
    // perf does not say which object an inlined call is in.
    const replay::FrameId frame = frame_ids_.find_or_add(extend_hash(extend_hash(0, id), outer), frames_.size());
    if (frame == frames_.size()) add(line, lines_[outer].frame.object);
    calls_.push_back({frame, shares_address});
  }
  return calls_;
}

replay::FrameId ScriptFrames::at_line_of(replay::FrameId real, replay::FrameId inlined) {
  const replay::FrameId frame = relined_ids_.find_or_add(extend_hash(extend_hash(0, real), inlined), frames_.size());
  if (frame < frames_.size()) return frame;
  const replay::Function function = frames_.function_of(real);
  return frames_.add(replay::DescribedFrame{.object = function.object,
                                            .name = function.resolved() ? function.name : std::string_view(),
                                            .kind = function.kind,
                                            .address = frames_[real].address,
                                            .kernel = frames_[real].kernel,
                                            .where = frames_.location(inlined)});
}

replay::FrameId ScriptFrames::nowhere() {
  if (!nowhere_) nowhere_ = add({.frame = {.name = "[unknown]"}}, "");
  return *nowhere_;
}

}  // namespace sonde::importers
