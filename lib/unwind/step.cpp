#include "step.h"

#include "sonde/unwind/expression.h"

namespace sonde::unwind {
namespace {

// The kernel's signal frames: how far above the stack pointer the registers begin, and their order. The pc follows.
constexpr uint64_t kX86SignalRegisters = 40, kArmSignalRegisters = 312;
constexpr uint8_t kX86SignalOrder[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
constexpr size_t kArmSignalRegisterCount = 32;

}  // namespace

std::optional<uint64_t> Stepper::read(uint64_t address) {
  const std::optional<uint64_t> value = stack_.read(address);
  if (!value) unreadable_ = address;
  return value;
}

std::optional<uint64_t> Stepper::follow(const Recipe& recipe, const Registers& frame, uint64_t cfa) {
  const std::optional<uint64_t> base = recipe.base == Recipe::kCfa ? cfa : frame.get(recipe.base);
  if (!base || recipe.kind == Recipe::Kind::kUndefined) return std::nullopt;
  return recipe.kind == Recipe::Kind::kValue ? *base + recipe.offset : read(*base + recipe.offset);
}

std::optional<uint64_t> Stepper::frame_address(const Rule& rule, const Registers& frame) {
  if (rule.expressions && !rule.expressions->cfa.empty()) {
    const Evaluation result = evaluate(rule.expressions->cfa, {arch_, frame, stack_});
    unreadable_ = result.unreadable;
    return result.value;
  }
  const std::optional<uint64_t> base = follow(rule.cfa, frame, 0);
  return base ? std::optional(*base + rule.cfa_addend) : std::nullopt;
}

std::optional<uint64_t> Stepper::return_address(const Rule& rule, const Registers& frame, uint64_t cfa) {
  if (rule.expressions && !rule.expressions->return_address.empty()) {
    const Evaluation result = evaluate(rule.expressions->return_address, {arch_, frame, stack_, cfa});
    unreadable_ = result.unreadable;
    return result.value;
  }
  if (rule.return_address.kind == Recipe::Kind::kStoredAt && rule.return_address.base == Recipe::kCfa) {
    const uint64_t slot = cfa + rule.return_address.offset;
    if (const std::optional<uint64_t> value = saved_value(slot, frame.get(numbers_.return_address))) return value;
  }
  return follow(rule.return_address, frame, cfa);
}

// In an epilogue the rule still names a slot that has been popped, and the register has its old value again.
inline std::optional<uint64_t> Stepper::saved_value(uint64_t slot, std::optional<uint64_t> present) const {
  return stack_.is_in_red_zone(slot) ? present : stack_.read(slot);
}

void Stepper::restore_preserved(const Rule& rule, const Registers& frame, uint64_t cfa, Registers& caller) const {
  for (size_t index = 0; index < numbers_.preserved.size(); ++index) {
    const uint8_t number = numbers_.preserved[index];
    const int16_t offset = rule.saved[index];
    if (offset == Rule::kLost) continue;
    caller.set(number, offset == Rule::kUnchanged ? frame.get(number) : saved_value(cfa + offset, frame.get(number)));
  }
  if (!rule.expressions) return;
  for (const auto& [number, expression] : rule.expressions->registers) {
    const Evaluation result = evaluate(expression, {arch_, frame, stack_, cfa});
    caller.set(number, result.unreadable ? saved_value(*result.unreadable, frame.get(number)) : result.value);
  }
}

// Go keeps its frame pointer at a fixed place, so it shows by its value whether it is this frame's yet.
void Stepper::restore_go_frame_pointer(const Registers& frame, uint64_t cfa, Registers& caller) const {
  const uint64_t stack_pointer = frame.values[numbers_.stack_pointer];
  const uint64_t own = arch_ == Arch::kX86_64 ? cfa - 2 * kWordSize : stack_pointer - kWordSize;
  if (frame.get(numbers_.frame_pointer) != own || cfa == stack_pointer) return;
  caller.set(numbers_.frame_pointer, arch_ == Arch::kX86_64 ? stack_.read(own) : cfa - kWordSize);
}

bool Stepper::leave_signal_frame(const Registers& frame, Registers& caller) {
  const bool is_x86 = arch_ == Arch::kX86_64;
  const uint64_t first = frame.values[numbers_.stack_pointer] + (is_x86 ? kX86SignalRegisters : kArmSignalRegisters);
  const size_t count = is_x86 ? std::size(kX86SignalOrder) : kArmSignalRegisterCount;
  for (size_t index = 0; index < count; ++index)
    caller.set(is_x86 ? kX86SignalOrder[index] : index, read(first + index * kWordSize));
  const std::optional<uint64_t> pc = read(first + count * kWordSize);
  caller.pc = pc.value_or(0);
  return !unreadable_;
}

bool Stepper::step(const Rule& rule, const Registers& frame, Registers& caller) {
  unreadable_.reset();
  caller.known = 0;
  if (rule.kind == Rule::Kind::kSignalFrame) return leave_signal_frame(frame, caller);
  const std::optional<uint64_t> cfa = frame_address(rule, frame);
  if (!cfa) return false;
  if (*cfa < frame.values[numbers_.stack_pointer] && !rule.interrupts) return false;
  const std::optional<uint64_t> pc = return_address(rule, frame, *cfa);
  if (!pc) return false;
  caller.pc = *pc;
  caller.set(numbers_.stack_pointer, cfa);
  restore_preserved(rule, frame, *cfa, caller);
  if (rule.kind == Rule::Kind::kGo) restore_go_frame_pointer(frame, *cfa, caller);
  return caller.get(numbers_.stack_pointer).has_value();
}

}  // namespace sonde::unwind
