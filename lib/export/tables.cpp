#include "tables.h"

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object.h"

namespace sonde::exporters {

uint32_t StringTable::intern(std::string_view text) {
  const auto [place, added] = ids_.try_emplace(printable(text), strings_.size());
  if (added) strings_.push_back(place->first);
  return place->second;
}

CodeTables::CodeTables(const profile::Profile& profile)
    : profile_(profile), detailed_(profile.options().leaf_addresses && profile.options().stack_addresses) {
  constexpr uint32_t kUnseen = UINT32_MAX;
  of_frame_.assign(profile.frames().size(), kUnseen);
  for (profile::StackId stack = 1; stack < profile.stacks().size(); ++stack) {
    const replay::FrameId frame = profile.stacks().frame(stack);
    if (of_frame_[frame] == kUnseen) of_frame_[frame] = intern_location(frame);
  }
}

uint32_t CodeTables::intern_module(const symbols::Object& object) {
  const auto [place, added] =
      module_ids_.try_emplace({object.name(), object.path(), object.build_id()}, modules_.size());
  if (!added) return place->second;
  const bool is_file = object.kind() == symbols::ObjectKind::kFile || object.kind() == symbols::ObjectKind::kVdso;
  modules_.push_back({object.name(), object.path(), object.kind_prefix(), to_hex(object.build_id()), is_file});
  return place->second;
}

uint32_t CodeTables::intern_function(const replay::Function& function, std::string_view file) {
  flamegraph::Label label = flamegraph::label_of(function);
  const uint32_t module = intern_module(*function.object);
  const auto [place, added] = function_ids_.try_emplace({label.name, module, label.kind, file}, functions_.size());
  if (!added) return place->second;
  const std::string_view mangled = function.symbol && !function.inlined() ? function.symbol->name : "";
  functions_.push_back({std::move(label.name), module, label.kind, function.resolved(), mangled, file});
  return place->second;
}

uint32_t CodeTables::intern_location(replay::FrameId id) {
  const replay::Frames& frames = profile_.frames();
  symbols::SourceLocation where;
  uint64_t address = 0;
  if (detailed_) {
    where = frames.outer_location(id);  // the line that belongs with the frame's name
    const replay::Frame& frame = frames[id];
    if (frame.offset && !frame.object->is_source()) address = frame.offset - frame.after_call;
  }
  const uint32_t function = intern_function(frames.function_of(id), where.file);
  const auto [place, added] = location_ids_.try_emplace({function, where.line, address}, locations_.size());
  if (added) locations_.push_back({function, where.line, address});
  return place->second;
}

}  // namespace sonde::exporters
