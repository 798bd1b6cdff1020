#include "path_search.h"

#include <algorithm>

namespace sonde::unwind {
namespace {

// Saving a preserved register at a new top of the stack is what prologues do.
bool opens_frame(const Instruction& instruction, Arch arch) {
  const RegisterNumbers numbers = register_numbers(arch);
  bool saves = false, grows = false;
  for (const Effect& effect : instruction.effects()) {
    const bool is_preserved =
        effect.subject == numbers.return_address || std::ranges::count(numbers.preserved, effect.subject);
    if (effect.kind == Effect::Kind::kStore && is_preserved) saves = true;
    if (effect.kind == Effect::Kind::kSet && effect.subject == numbers.stack_pointer && effect.offset < 0) grows = true;
  }
  return saves && grows;
}

}  // namespace

std::optional<Instruction> PathSearch::decode_at(uint64_t address) const {
  if (address < bounds_.start || address >= bounds_.end) return std::nullopt;
  return decode(arch_, code_.bytes_at(address, kLongestInstruction));
}

uint64_t PathSearch::next_unmet(uint64_t address) const {
  for (;;) {
    if (const auto met = met_.find(address); met != met_.end()) {
      address += met->second.size;
      continue;
    }
    const std::optional<Instruction> next = decode_at(address);
    if (!next || (next->flow != Instruction::Flow::kPadding && next->flow != Instruction::Flow::kTrap)) return address;
    address += next->size;
  }
}

bool PathSearch::looks_like_entry(uint64_t address) const {
  constexpr uint64_t kMostPadding = 64;
  const uint64_t after_call = address;
  std::optional<Instruction> first = decode_at(address);
  while (first && first->flow == Instruction::Flow::kPadding && address - after_call < kMostPadding) {
    address += first->size;
    first = decode_at(address);
  }
  if (!first) return false;
  // Where the call's own function is known, there is no need to guess.
  if (const std::optional<Code::Span> function = code_.function_before(after_call - 1);
      function && function->end >= after_call)
    return address >= function->end;
  if (const std::optional<Code::Span> function = code_.function_before(address); function && function->start == address)
    return true;
  return first->flow == Instruction::Flow::kLandingPad || opens_frame(*first, arch_);
}

void PathSearch::add_after_call(Path path) {
  if (looks_like_entry(path.address)) return;
  ++path.calls;
  path.stack_at_last_call = path.state.stack_pointer();
  add(std::move(path));
}

void PathSearch::branch(Path& path, uint64_t target) {
  const auto met = met_.find(target);
  if (met == met_.end()) {
    Path taken = path;
    taken.address = target;
    waiting_.insert(waiting_.begin() + 1, std::move(taken));
    return;
  }
  // A loop that moves the stack pointer, as those that probe a large frame do, leaves it anywhere.
  if (met->second.calls == path.calls && met->second.stack_pointer != path.state.stack_pointer() &&
      target < path.address)
    path.state.forget_stack_pointer(unknowns_);
}

void PathSearch::run_current() {
  using enum Instruction::Flow;
  Path& path = waiting_.front();
  const uint64_t target = path.address + instruction_.distance;
  path.state.apply(instruction_, unknowns_);
  path.address = instruction_.flow == kJump ? target : path.address + instruction_.size;
  switch (instruction_.flow) {
    case kBranch:
      return branch(path, target);
    case kCall:
    case kIndirectCall:
      add_after_call(std::move(path));
      return waiting_.pop_front();
    case kIndirectJump:
    case kTailCall:
    case kReturn:
    case kTrap:
      return waiting_.pop_front();
    default:
      return;
  }
}

bool PathSearch::advance() {
  if (has_current_) run_current();
  has_current_ = false;
  for (; !waiting_.empty() && budget_ > 0; waiting_.pop_front()) {
    const Path& next = waiting_.front();
    const std::optional<Instruction> instruction = met_.contains(next.address) ? std::nullopt : decode_at(next.address);
    if (!instruction) continue;
    --budget_;
    met_[next.address] = {next.state.stack_pointer(), next.calls, instruction->size};
    furthest_ = std::max(furthest_, next.address + instruction->size);
    instruction_ = *instruction;
    has_current_ = true;
    return true;
  }
  return false;
}

}  // namespace sonde::unwind
