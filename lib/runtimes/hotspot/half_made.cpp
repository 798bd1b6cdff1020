#include "half_made.h"

#include "sonde/unwind/instruction.h"

namespace sonde::runtimes::hotspot {
namespace {

using unwind::Effect;
using unwind::Instruction;

constexpr unwind::RegisterNumbers kX86Numbers = unwind::register_numbers(unwind::Arch::kX86_64);

// Adds what it does to the stack pointer, and notes whether it moves the frame pointer in that way. False where the
// stack pointer becomes unknown.
bool follow(const Instruction& instruction, Effect::Kind frame_pointer_move, int64_t& distance, bool& has_moved) {
  for (const Effect& effect : instruction.effects()) {
    const bool is_by_stack = effect.base == kX86Numbers.stack_pointer;
    if (effect.subject == kX86Numbers.frame_pointer && effect.kind == frame_pointer_move && is_by_stack)
      has_moved = true;
    if (effect.subject != kX86Numbers.stack_pointer || effect.kind == Effect::Kind::kStore) continue;
    if (effect.kind != Effect::Kind::kSet || !is_by_stack) return false;
    distance += effect.offset;
  }
  return true;
}

}  // namespace

std::optional<Extent> extent_after(std::string_view prologue) {
  int64_t distance = 0;
  bool has_saved = false;
  while (!prologue.empty()) {
    const std::optional<Instruction> next = unwind::decode_x86(prologue);
    if (!next || !follow(*next, Effect::Kind::kStore, distance, has_saved)) return std::nullopt;
    prologue.remove_prefix(next->size);
  }
  return distance <= 0 ? std::optional(Extent{static_cast<uint64_t>(-distance), has_saved}) : std::nullopt;
}

std::optional<Extent> extent_before(std::string_view code) {
  constexpr unsigned kLongestEpilogue = 7;
  int64_t distance = 0;
  bool will_restore = false;
  for (unsigned count = 0; count < kLongestEpilogue; ++count) {
    const std::optional<Instruction> next = unwind::decode_x86(code);
    if (!next || !follow(*next, Effect::Kind::kLoad, distance, will_restore) || distance < 0) break;
    using enum Instruction::Flow;
    if (next->flow == kReturn) return Extent{static_cast<uint64_t>(distance), will_restore};
    if (next->flow != kNext && next->flow != kBranch && next->flow != kPadding) break;
    code.remove_prefix(next->size);
  }
  return std::nullopt;
}

}  // namespace sonde::runtimes::hotspot
