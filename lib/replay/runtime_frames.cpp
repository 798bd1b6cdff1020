#include "sonde/replay/runtime_frames.h"

#include <mutex>

#include "sonde/symbols/source_object.h"

namespace sonde::replay {

void RuntimeFunctions::define(const perfdata::RuntimeFunction& function, symbols::ObjectStore& objects) {
  const std::lock_guard lock(mutex_);
  if (functions_.contains(function.id)) return;
  symbols::SourceObject& source = objects.source_object_for(function.file, function.is_interpreted);
  functions_[function.id] = {source.shared_from_this(), source.add_function(function.name)};
}

std::optional<Place> RuntimeFunctions::find(uint32_t id) const {
  const std::shared_lock lock(mutex_);
  const auto found = functions_.find(id);
  if (found == functions_.end()) return std::nullopt;
  return Place(*found->second.object, found->second.offset);
}

std::optional<Place> StackEditor::place_of(const perfdata::StackEdit& edit, const RuntimeFunctions& functions) {
  const auto look_up = [&]() -> std::optional<Place> {
    const std::optional<Place> function = functions.find(edit.function);
    return function ? std::optional(Place(*function->object, function->offset + edit.line)) : std::nullopt;
  };
  return known_.get(extend_hash(extend_hash(0, edit.function), edit.line), look_up);
}

bool StackEditor::has_name(const Place& place) {
  return named_.get(place.key, [&] { return code_at(place).symbol != nullptr; });
}

void StackEditor::apply(perfdata::Words edits, const RuntimeFunctions& functions, size_t native_count,
                        NativeFrame native, Visit visit) {
  using Action = perfdata::StackEdit::Action;
  size_t next = 0;
  const auto show = [&](const Place& place, bool is_own) {
    if (is_own && shown_ == RuntimeFrames::kWithoutInterpreter) return true;
    return visit(is_own && shown_ == RuntimeFrames::kInterpreterMarked ? place.as_interpreters() : place, next);
  };
  const auto show_native = [&](size_t end, bool is_own) {
    for (; next < std::min(end, native_count); ++next)
      if (!show(native(next), is_own)) return false;
    return true;
  };
  for (size_t index = 0; index < edits.size(); ++index) {
    const perfdata::StackEdit edit = perfdata::StackEdit::from_word(edits[index]);
    if (!show_native(edit.position, false)) return;
    if (edit.action == Action::kMark) {
      if (!show_native(edit.position + edit.line, true)) return;
      continue;
    }
    if (edit.action == Action::kStandIn && (next >= native_count || has_name(native(next)))) continue;
    const std::optional<Place> place = place_of(edit, functions);
    if (!place) continue;
    if (!show(*place, edit.is_own)) return;
    if (edit.action != Action::kInsert) ++next;
  }
  show_native(native_count, false);
}

}  // namespace sonde::replay
