#include "perf_mode.h"

#include "codes.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object_store.h"

namespace sonde::runtimes::python {
namespace {

constexpr std::string_view kEntryPrefix = "py::";  // and then "NAME:FILE"

}  // namespace

CodeList::Entry* ListedProcess::entry_at(uint64_t address) const {
  CodeList::Entry* entry = map_->code().find(address);
  return entry && entry->text.starts_with(kEntryPrefix) ? entry : nullptr;
}

void ListedProcess::end_round() {
  if (!map_ || !map_->refresh()) return;
  host_.advice.always({fmt::format("Python was given {}=1 to name its functions; --no-runtime-env turns that off. The "
                                   "kernel unwinder, as root, would add their lines and not slow their calls",
                                   kPerfModeVariable),
                       "", false});
}

// The unwinder could work the frame out from the instructions, but a forked worker may be gone before they are read.
bool ListedProcess::steps() const { return has_list() && unwind::host_arch() == unwind::Arch::kX86_64; }

// It pushes one word, which is the frame pointer in a build that keeps them, and calls the interpreter's loop.
ListedProcess::Outcome ListedProcess::step(const Frame& frame, const unwind::StackCopy& stack,
                                           unwind::Registers& caller) {
  constexpr unwind::RegisterNumbers kNumbers = unwind::register_numbers(unwind::Arch::kX86_64);
  const uint64_t top = frame.registers.values[kNumbers.stack_pointer];
  const std::optional<uint64_t> above_word = stack.read(top + unwind::kWordSize);
  if (!above_word) return Outcome::kOffCopy;
  const uint64_t slot = frame.after_call || is_own(*above_word) ? top + unwind::kWordSize : top;
  caller = frame.registers;
  caller.pc = stack.read(slot).value_or(0);
  caller.set(kNumbers.stack_pointer, slot + unwind::kWordSize);
  if (frame.registers.get(kNumbers.frame_pointer) == top) caller.set(kNumbers.frame_pointer, stack.read(top));
  return Outcome::kStepped;
}

void ListedProcess::name(const Stack& stack, Edits& edits) {
  if (!has_list()) {
    if (has_jitdump_ || !has_own_frame(stack)) return;
    if (map_)
      map_->count_unlisted();
    else
      ++unnamed_;
    return;
  }
  const auto tidy = [this](std::string_view text) {
    std::string_view file = text.substr(kEntryPrefix.size());
    const std::string_view name = take_until(file, ':');
    return CodeList::Named{function_named(name, file, host_.functions), 0};
  };
  bool has_any = false;
  for (size_t position = 0; position < stack.addresses.size(); ++position) {
    CodeList::Entry* entry = entry_at(stack.addresses[position]);
    if (!entry) continue;
    map_->name(position, *entry, tidy, host_.functions, edits);
    has_any = true;
  }
  if (has_any) mark_own_frames(stack, 0, edits);
}

std::unique_ptr<Process> ListedProcess::fork(int32_t child) const {
  if (!map_) return std::make_unique<ListedProcess>(host_, unnamed_, nullptr);
  auto map = std::make_unique<PerfMap>(child, map_->is_ours(), host_.started_at, unnamed_);
  map->code() = map_->code();  // the calls that were under way still go through the parent's
  return std::make_unique<ListedProcess>(host_, unnamed_, std::move(map));
}

void ListedProcess::note_file(std::string_view path) { has_jitdump_ |= symbols::is_jitdump_path(path); }

}  // namespace sonde::runtimes::python
