#include "sonde/runtimes/edits.h"

#include <algorithm>

namespace sonde::runtimes {

using perfdata::StackEdit;

void Edits::clear() {
  edits_.clear();
  is_too_deep_ = false;
}

void Edits::add(size_t position, StackEdit edit) {
  constexpr size_t kMostEdits = 4096;  // with the deepest chain, they fit in a record
  if (position >= StackEdit::kMostPositions || edits_.size() >= kMostEdits) return mark_too_deep();
  edit.position = position;
  edits_.push_back(edit);
}

void Edits::insert(size_t position, FunctionId function, uint32_t line) {
  add(position, {.action = StackEdit::Action::kInsert, .function = function, .line = line});
}

void Edits::replace(size_t position, FunctionId function, uint32_t line, bool is_own) {
  add(position, {.action = StackEdit::Action::kReplace, .is_own = is_own, .function = function, .line = line});
}

void Edits::stand_in(size_t position, FunctionId function) {
  add(position, {.action = StackEdit::Action::kStandIn, .function = function});
}

void Edits::mark_own(size_t position) { add(position, {.action = StackEdit::Action::kMark, .line = 1}); }

std::span<const StackEdit> Edits::finish() {
  std::ranges::stable_sort(edits_, {}, [](const StackEdit& edit) { return std::pair(edit.position, edit.action); });
  finished_.clear();
  for (const StackEdit& edit : edits_) {
    StackEdit* last = finished_.empty() ? nullptr : &finished_.back();
    const bool both_mark = last && last->action == StackEdit::Action::kMark && edit.action == last->action;
    if (both_mark && last->position + last->line == edit.position)
      ++last->line;
    else
      finished_.push_back(edit);
  }
  return finished_;
}

}  // namespace sonde::runtimes
