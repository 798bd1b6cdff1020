#include "sonde/replay/frames.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "sonde/base/parallel.h"

namespace sonde::replay {
namespace {

FrameKind kind_at(const Place& place) {
  if (place.kernel) return FrameKind::kKernel;
  if (place.of_interpreter) return FrameKind::kInterpreter;
  const symbols::ObjectKind kind = place.object->kind();
  if (kind == symbols::ObjectKind::kInterpretedSource) return FrameKind::kInterpreted;
  return kind == symbols::ObjectKind::kJit || place.object->is_source() ? FrameKind::kJit : FrameKind::kNative;
}

uint64_t call_address(const Frame& frame) { return frame.address - frame.after_call; }

}  // namespace

std::string_view Function::mark(bool in_kernel) const {
  if (object->is_source()) return kind == FrameKind::kInterpreted ? "[i] " : "[j] ";
  return in_kernel ? "[k] " : "[.] ";
}

uint64_t Frames::hold(symbols::Object& object) {
  const auto [entry, added] = objects_.try_emplace(&object);
  if (added) {
    // Without a build id, nothing says that an object of another recording is the same.
    const symbols::Object* only_this = object.build_id().empty() ? &object : nullptr;
    entry->second = {object.shared_from_this(), absl::HashOf(object.path(), object.build_id(), only_this)};
  }
  return entry->second.key;
}

// A new function gets the next frame as its first.
FunctionId Frames::intern_function(Function function) {
  const FunctionId id = function_ids_.find_or_add(function.key, functions_.size());
  if (id < functions_.size()) return id;
  function.first_frame = frames_.size();
  functions_.push_back(std::move(function));
  return id;
}

Frames::Located Frames::locate(const Place& place, uint64_t object_key) const {
  const Code code = code_at(place);
  if (place.of_interpreter) object_key = extend_hash(object_key, 0);
  // A JIT compiles a function again, or moves it.
  if (code.symbol && kind_at(place) == FrameKind::kJit) return {code, 0, absl::HashOf(object_key, code.symbol->name)};
  if (code.symbol) return {code, 0, absl::HashOf(object_key, place.kernel, code.symbol->address, code.symbol->name)};
  const uint64_t offset = group_unnamed_ ? start_of_unnamed_function(place, code) : place.offset;
  return {code, offset, extend_hash(extend_hash(object_key, place.kernel), offset)};
}

// Leaves a new function without its name.
FrameId Frames::append(const Place& place, const Located& located) {
  const Code& code = located.code;
  const FunctionId function = intern_function({.object = place.object,
                                               .symbol = code.symbol,
                                               .key = located.function_key,
                                               .kind = kind_at(place),
                                               .has_name = code.symbol != nullptr,
                                               .unnamed_offset = located.unnamed_offset});
  frames_.push_back({.object = place.object,
                     .offset = place.offset,
                     .address = code.address,
                     .function = function,
                     .kernel = place.kernel,
                     .after_call = place.after_call});
  return frames_.size() - 1;
}

void Frames::name(Function& function) const {
  function.name = function_name(function.symbol, function.unnamed_offset, demangle_);
}

FrameId Frames::add(const Place& place) {
  const size_t named = functions_.size();
  const FrameId id = append(place, locate(place, hold(*place.object)));
  if (functions_.size() > named) name(functions_.back());
  return id;
}

void Frames::add_all(std::span<const Place> places) {
  std::vector<symbols::Object*> new_objects;
  for (const Place& place : places) {
    if (objects_.contains(place.object)) continue;
    hold(*place.object);
    new_objects.push_back(place.object);
  }
  parallel_for(new_objects.size(), [&](size_t index) { new_objects[index]->symbols(); });

  std::vector<Located> located(places.size());
  parallel_runs(places.size(), [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index)
      located[index] = locate(places[index], objects_.at(places[index].object).key);
  });

  const size_t named = functions_.size();
  frames_.reserve(frames_.size() + places.size());
  functions_.reserve(functions_.size() + places.size());
  for (size_t index = 0; index < places.size(); ++index) append(places[index], located[index]);
  parallel_runs(functions_.size() - named, [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) name(functions_[named + index]);
  });
}

FrameId Frames::intern_name(std::string_view name, FrameKind kind) {
  const uint64_t key = absl::HashOf(name, kind);
  if (const std::optional<FunctionId> known = find_function(key)) return functions_[*known].first_frame;
  if (!no_object_) no_object_ = std::make_shared<symbols::Object>(symbols::ObjectKind::kUnknown, "", "", "");
  const FunctionId function = intern_function(
      {.name = std::string(name), .object = no_object_.get(), .key = key, .kind = kind, .has_name = true});
  frames_.push_back({.object = no_object_.get(), .function = function, .kernel = kind == FrameKind::kKernel});
  return frames_.size() - 1;
}

FrameId Frames::add(const DescribedFrame& described) {
  const auto& [object, name, kind, address, kernel, where] = described;
  hold(*object);
  // An address means something only in its own build.
  const uint64_t unnamed = name.empty() ? absl::HashOf(address, object->build_id()) : 0;
  const FunctionId function =
      intern_function({.name = name.empty() ? function_name(nullptr, address, false) : std::string(name),
                       .object = object,
                       .key = absl::HashOf(object->path(), name, kind, unnamed),
                       .kind = kind,
                       .has_name = !name.empty(),
                       .unnamed_offset = name.empty() ? address : 0});
  frames_.push_back({object, address, address, function, static_cast<uint32_t>(lines_.size()), kernel});
  lines_.push_back(where);
  return frames_.size() - 1;
}

uint64_t Frames::key_of(FrameId id) const {
  const Frame& frame = frames_[id];
  const uint64_t key = absl::HashOf(functions_[frame.function].key, frame.offset, frame.after_call);
  if (frame.line == Frame::kLineOfAddress) return key;
  return absl::HashOf(key, lines_[frame.line].file, lines_[frame.line].line);
}

FrameId Frames::intern_from(const Frames& other, FrameId id) {
  for (; indexed_frames_ < frames_.size(); ++indexed_frames_)
    frame_ids_.find_or_add(key_of(indexed_frames_), indexed_frames_);
  if (const FrameId known = frame_ids_.find(other.key_of(id)); known != HashIndex::kAbsent) return known;

  Frame frame = other[id];
  hold(*frame.object);
  hold(*other.function_of(id).object);
  frame.function = intern_function(other.function_of(id));
  if (frame.line != Frame::kLineOfAddress) {
    lines_.push_back(other.lines_[frame.line]);
    frame.line = lines_.size() - 1;
  }
  frames_.push_back(frame);
  return frames_.size() - 1;
}

const symbols::Symbol* Frames::symbol_at(FrameId id) const {
  const Frame& frame = frames_[id];
  const symbols::Symbol* first = functions_[frame.function].symbol;
  const bool may_differ = first && frame.object->kind() == symbols::ObjectKind::kJit;
  return may_differ ? frame.object->symbols().find(frame.address) : first;
}

std::optional<FunctionId> Frames::find_function(uint64_t key) const {
  const FunctionId id = function_ids_.find(key);
  return id == HashIndex::kAbsent ? std::nullopt : std::optional(id);
}

symbols::SourceLocation Frames::location(FrameId id) const {
  const Frame& frame = frames_[id];
  return frame.line == Frame::kLineOfAddress ? line_at(*frame.object, call_address(frame)) : lines_[frame.line];
}

symbols::SourceLocation Frames::outer_location(FrameId id) const {
  const Frame& frame = frames_[id];
  if (frame.line != Frame::kLineOfAddress) return lines_[frame.line];
  const std::vector<CallLevel> levels = inlined_levels(*frame.object, call_address(frame));
  return levels.empty() ? location(id) : levels.back().where;
}

// As in perf, a function that is inlined into two others counts as two.
FunctionId Frames::inlined_function(std::string_view name, const Frame& frame) {
  const auto [shown, is_new_name] = inlined_names_.try_emplace(name);
  if (is_new_name) shown->second = display_name(name, demangle_);
  const Function& outer = functions_[frame.function];
  const uint64_t key = absl::HashOf(outer.key, shown->second);
  if (const std::optional<FunctionId> known = find_function(key)) return *known;
  return intern_function({.name = shown->second,
                          .object = frame.object,
                          .symbol = outer.symbol,
                          .key = key,
                          .kind = outer.kind == FrameKind::kInterpreter ? outer.kind : FrameKind::kInlined,
                          .has_name = true});
}

std::span<const FrameId> Frames::with_inlined(FrameId id) {
  const auto [entry, added] = expansions_.try_emplace(id);
  Expansion& expansion = entry->second;
  if (!added) return {expanded_.data() + expansion.begin, expansion.count};

  const Frame sampled = frames_[id];
  expansion.begin = expanded_.size();
  if (sampled.line == Frame::kLineOfAddress) {
    for (const CallLevel& level : inlined_levels(*sampled.object, call_address(sampled))) {
      Frame frame = sampled;
      if (level.inlined) frame.function = inlined_function(level.function, sampled);
      frame.line = lines_.size();
      lines_.push_back(level.where);
      expanded_.push_back(frames_.size());
      frames_.push_back(frame);
    }
  }
  if (expanded_.size() == expansion.begin) expanded_.push_back(id);
  expansion.count = expanded_.size() - expansion.begin;
  return {expanded_.data() + expansion.begin, expansion.count};
}

void Frames::prefetch_debug_info(bool inlined_calls) const {
  absl::flat_hash_map<symbols::Object*, std::vector<uint64_t>> by_object;
  for (const Frame& frame : frames_) by_object[frame.object].push_back(call_address(frame));
  std::vector<std::pair<symbols::Object*, std::vector<uint64_t>>> work(by_object.begin(), by_object.end());
  std::sort(work.begin(), work.end(), [](auto& a, auto& b) { return a.second.size() > b.second.size(); });
  parallel_for(work.size(), [&](size_t index) {
    auto* debug_info = work[index].first->debug_info();
    if (!debug_info) return;
    for (const uint64_t address : work[index].second) {
      debug_info->location(address);
      if (inlined_calls) debug_info->inlined_calls(address);
    }
  });
}

}  // namespace sonde::replay
