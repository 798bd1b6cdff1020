#include "frame_state.h"

#include <algorithm>
#include <utility>

namespace sonde::unwind {
namespace {

// The first stores are those that save registers. Later ones are mostly data, and make states slow to copy.
constexpr size_t kMostStores = 48;

int16_t as_saved_offset(int64_t offset) {
  const bool fits = std::in_range<int16_t>(offset) && offset != Rule::kUnchanged;
  return fits ? static_cast<int16_t>(offset) : Rule::kLost;
}

// How far the frame address is above the stack pointer at a function's entry, and at its return.
int64_t pushed_by_call(Arch arch) { return arch == Arch::kX86_64 ? kWordSize : 0; }

Recipe recipe_for(Recipe::Kind kind, uint32_t base, int64_t offset) {
  if (!std::in_range<int32_t>(offset)) return {};
  return {kind, static_cast<uint8_t>(base), static_cast<int32_t>(offset)};
}

}  // namespace

Value Unknowns::arbitrary() {
  ++arbitrary_count_;
  return {kFirstArbitrary + arbitrary_count_};
}

Value Unknowns::loaded_from(Value address) {
  if (address.base >= kFirstArbitrary) return arbitrary();
  sources_.push_back(address);
  return {static_cast<uint32_t>(kRegisterCount + sources_.size() - 1)};
}

std::optional<Value> Unknowns::source_of(Value value) const {
  if (value.is_of_register() || value.base >= kFirstArbitrary) return std::nullopt;
  return sources_[value.base - kRegisterCount];
}

FrameState::FrameState(Arch arch) : arch_(arch) {
  for (uint32_t number = 0; number < kRegisterCount; ++number) values_[number] = {number};
}

Value FrameState::load(Value address, Unknowns& unknowns) const {
  for (const Store& stored : stores_)
    if (stored.address == address) return stored.value;
  return unknowns.loaded_from(address);
}

void FrameState::store(Value address, Value value) {
  std::erase_if(stores_, [&](const Store& stored) { return stored.address == address; });
  if (stores_.size() < kMostStores) stores_.push_back({address, value});
}

void FrameState::apply(const Effect& effect, Unknowns& unknowns) {
  const Value operand{values_[effect.base].base, values_[effect.base].offset + effect.offset};
  const uint8_t frame_pointer = register_numbers(arch_).frame_pointer;
  const bool loses_frame_pointer = effect.kind == Effect::Kind::kZero && effect.subject == frame_pointer &&
                                   values_[frame_pointer] == Value{frame_pointer} && !slot_of(frame_pointer);
  if (loses_frame_pointer) is_outermost_ = true;

  Value& subject = values_[effect.subject];
  if (effect.subject == Effect::kNoRegister) subject = unknowns.arbitrary();
  if (effect.kind == Effect::Kind::kStore)
    store(operand, subject);
  else if (effect.kind == Effect::Kind::kSet)
    subject = operand;
  else if (effect.kind == Effect::Kind::kLoad)
    subject = load(operand, unknowns);
  else
    subject = unknowns.arbitrary();
}

void FrameState::apply(const Instruction& instruction, Unknowns& unknowns) {
  for (const Effect& effect : instruction.effects()) apply(effect, unknowns);
  if (!instruction.is_call()) return;
  const RegisterNumbers numbers = register_numbers(arch_);
  for (uint8_t number = 0; number < kRegisterCount; ++number)
    if (number != numbers.stack_pointer && std::ranges::count(numbers.preserved, number) == 0)
      values_[number] = unknowns.arbitrary();
}

void FrameState::forget_stack_pointer(Unknowns& unknowns) {
  values_[register_numbers(arch_).stack_pointer] = unknowns.arbitrary();
}

std::optional<Rule> FrameState::rule_at_origin(Unknowns& unknowns) const {
  const RegisterNumbers numbers = register_numbers(arch_);
  const Value return_address =
      arch_ == Arch::kX86_64 ? load(stack_pointer(), unknowns) : values_[numbers.return_address];
  const std::optional<Value> return_slot = unknowns.source_of(return_address);
  Value cfa{stack_pointer().base, stack_pointer().offset + pushed_by_call(arch_)};
  // Some code moves its return address in order to pop its arguments.
  if (return_slot && arch_ == Arch::kX86_64) cfa = {return_slot->base, return_slot->offset + kWordSize};

  Rule rule{.kind = Rule::Kind::kInferred};
  if (cfa.is_of_register()) {
    rule.cfa = recipe_for(Recipe::Kind::kValue, cfa.base, cfa.offset);
  } else if (const std::optional<Value> slot = unknowns.source_of(cfa); slot && slot->is_of_register()) {
    rule.cfa = recipe_for(Recipe::Kind::kStoredAt, slot->base, slot->offset);
    rule.cfa_addend = static_cast<int32_t>(cfa.offset);
  }
  if (return_address.is_of_register())
    rule.return_address = recipe_for(Recipe::Kind::kValue, return_address.base, 0);
  else if (return_slot && return_slot->base == cfa.base)
    rule.return_address = recipe_for(Recipe::Kind::kStoredAt, Recipe::kCfa, return_slot->offset - cfa.offset);
  else if (return_slot && return_slot->is_of_register())
    rule.return_address = recipe_for(Recipe::Kind::kStoredAt, return_slot->base, return_slot->offset);
  if (rule.cfa.kind == Recipe::Kind::kUndefined || rule.return_address.kind == Recipe::Kind::kUndefined ||
      return_address.offset != 0)
    return std::nullopt;

  for (size_t index = 0; index < numbers.preserved.size(); ++index) {
    const Value value = values_[numbers.preserved[index]];
    if (value == Value{numbers.preserved[index]}) continue;
    const std::optional<Value> slot = unknowns.source_of(value);
    const bool is_in_frame = slot && slot->base == cfa.base && value.offset == 0;
    rule.saved[index] = is_in_frame ? as_saved_offset(slot->offset - cfa.offset) : Rule::kLost;
  }
  return rule;
}

// Where the origin's value of a register was first stored, from the frame address.
std::optional<int64_t> FrameState::slot_of(uint8_t number) const {
  for (const Store& stored : stores_)
    if (stored.value == Value{number} && stored.address.base == register_numbers(arch_).stack_pointer)
      return stored.address.offset - pushed_by_call(arch_);
  return std::nullopt;
}

// A register whose value is the origin's value of that one, plus an offset.
std::optional<uint8_t> FrameState::holder_of(uint8_t number) const {
  if (values_[number].base == number) return number;
  for (const uint8_t preserved : register_numbers(arch_).preserved)
    if (values_[preserved].base == number) return preserved;
  for (uint8_t other = 0; other < Effect::kNoRegister; ++other)
    if (values_[other].base == number) return other;
  return std::nullopt;
}

bool FrameState::find_frame_address(Rule& rule, bool stack_pointer_only) const {
  const RegisterNumbers numbers = register_numbers(arch_);
  std::optional<uint8_t> holder = holder_of(numbers.stack_pointer);
  // A true frame pointer is right even where a callee pops its arguments, or a loop pushes them.
  const std::optional<int64_t> link = slot_of(numbers.frame_pointer);
  if (!stack_pointer_only && link &&
      values_[numbers.frame_pointer] == Value{numbers.stack_pointer, *link + pushed_by_call(arch_)})
    holder = numbers.frame_pointer;
  if (stack_pointer_only && holder != numbers.stack_pointer) return true;
  if (holder) {
    rule.cfa = recipe_for(Recipe::Kind::kValue, *holder, pushed_by_call(arch_) - values_[*holder].offset);
    return true;
  }
  // Code that aligns its stack may keep the old pointer in it.
  for (const Store& stored : stores_) {
    if (stored.value.base != numbers.stack_pointer || stored.address.base != stack_pointer().base) continue;
    rule.cfa =
        recipe_for(Recipe::Kind::kStoredAt, numbers.stack_pointer, stored.address.offset - stack_pointer().offset);
    rule.cfa_addend = static_cast<int32_t>(pushed_by_call(arch_) - stored.value.offset);
    return true;
  }
  return false;
}

std::optional<Rule> FrameState::rule_here(bool stack_pointer_only) const {
  const RegisterNumbers numbers = register_numbers(arch_);
  Rule rule = frameless_rule(arch_, Rule::Kind::kInferred, 0);
  rule.cfa = {};
  if (!find_frame_address(rule, stack_pointer_only)) return std::nullopt;
  if (arch_ == Arch::kAArch64 && values_[numbers.return_address] != Value{numbers.return_address}) {
    if (const std::optional<int64_t> slot = slot_of(numbers.return_address))
      rule.return_address = recipe_for(Recipe::Kind::kStoredAt, Recipe::kCfa, *slot);
    else if (const std::optional<uint8_t> holder = holder_of(numbers.return_address))
      rule.return_address.base = *holder;
    else
      return std::nullopt;
  }
  for (size_t index = 0; index < numbers.preserved.size(); ++index) {
    const uint8_t number = numbers.preserved[index];
    if (const std::optional<int64_t> slot = slot_of(number))
      rule.saved[index] = as_saved_offset(*slot);
    else if (values_[number] != Value{number})
      rule.saved[index] = Rule::kLost;
  }
  return rule;
}

}  // namespace sonde::unwind
