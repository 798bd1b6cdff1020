#include "walker.h"

#include "x86_frames.h"

namespace sonde::runtimes::hotspot {

Walker::Walker(const Memory& memory, const Layout& layout, FunctionTable& functions)
    : layout_(layout), functions_(functions), code_(memory, layout_), methods_(memory, layout_, functions) {}

void Walker::begin_round() {
  notes_.clear();
  ++round_;
  code_.begin_round(round_);
  methods_.begin_round(round_);
}

std::optional<uint64_t> Walker::read(uint64_t address) {
  constexpr uint64_t kLargestFrame = 1 << 20;
  const std::optional<uint64_t> word = stack_->read(address);
  if (!word && address - stack_->start < stack_->bytes.size() + kLargestFrame) ran_off_copy_ = true;
  return word;
}

std::optional<Walker::State> Walker::above(uint64_t stack_pointer, Extent extent,
                                           std::optional<uint64_t> frame_pointer) {
  const uint64_t slot = stack_pointer + extent.below_return;
  const std::optional<uint64_t> pc = read(slot);
  if (!pc) return std::nullopt;
  return State{*pc, slot + kSlot, extent.has_frame_pointer ? read(slot - kSlot) : frame_pointer};
}

std::optional<Walker::State> Walker::above_frame_pointer(std::optional<uint64_t> frame_pointer) {
  return frame_pointer ? above(*frame_pointer, {kSlot, true}, std::nullopt) : std::nullopt;
}

const Method* Walker::interpreted_method(const State& frame) {
  if (!frame.frame_pointer || *frame.frame_pointer < frame.stack_pointer + kMethodSlot) return nullptr;
  const std::optional<uint64_t> address = read(*frame.frame_pointer - kMethodSlot);
  return address ? methods_.find(*address) : nullptr;
}

std::optional<Walker::State> Walker::caller_of_whole(const Blob& blob, const State& frame) {
  std::optional<State> caller;
  if (blob.kind() == Blob::Kind::kInterpreter) {
    if (interpreted_method(frame)) caller = above_frame_pointer(frame.frame_pointer);
    // The callee's locals have been put between the two frames.
    if (caller) caller->stack_pointer = read(*frame.frame_pointer - kCallersStackSlot).value_or(0);
  } else if (blob.frame_bytes() > kSlot) {
    caller = above(frame.stack_pointer, {blob.frame_bytes() - kSlot, true}, std::nullopt);
  } else if (blob.kind() == Blob::Kind::kStubs) {
    caller = above_frame_pointer(frame.frame_pointer);
  }
  return caller && caller->stack_pointer > frame.stack_pointer ? caller : std::nullopt;
}

bool Walker::makes_sense(State caller) {
  constexpr unsigned kFramesChecked = 6;
  for (unsigned checked = 0; checked < kFramesChecked && caller.pc != code_.call_stub_return(); ++checked) {
    const Blob* blob = code_.find(caller.pc - 1);
    if (!blob || !blob->can_be_returned_to(caller.pc)) return false;
    if (blob->kind() == Blob::Kind::kStubs) return true;  // whose callers may be anything
    ran_off_copy_ = false;
    const std::optional<State> next = caller_of_whole(*blob, caller);
    if (!next) return ran_off_copy_ && checked > 0;
    caller = *next;
  }
  return true;
}

std::optional<Walker::State> Walker::first_sensible(const Guesses& guesses, const State& frame) {
  for (const std::optional<State>& guess : guesses)
    if (guess && guess->stack_pointer >= frame.stack_pointer && makes_sense(*guess)) return guess;
  ran_off_copy_ = stack_->bytes.empty();
  return std::nullopt;
}

// The stub that guards the entry to a method has a word between its frame and the return address.
std::optional<Walker::State> Walker::above_entry_barrier(const State& frame) {
  return frame.frame_pointer ? above(*frame.frame_pointer, {2 * kSlot}, stack_->read(*frame.frame_pointer))
                             : std::nullopt;
}

// The stubs that throw exceptions or discard compiled frames make calls while they are rebuilding the stack.
std::optional<Walker::State> Walker::caller_of_calling(const Blob& blob, const State& frame) {
  const std::optional<State> usual = caller_of_whole(blob, frame);
  if (!usual || blob.kind() != Blob::Kind::kStubs || frame.pc == code_.call_stub_return()) return usual;
  const std::optional<State> in_java = first_sensible({usual, above_entry_barrier(frame)}, frame);
  return in_java || owns(usual->pc) ? in_java : usual;
}

Walker::Outcome Walker::step(const Frame& sampled, const unwind::StackCopy& stack, unwind::Registers& caller) {
  const unwind::Registers& registers = sampled.registers;
  const State frame{registers.pc, registers.get(kRsp).value_or(0), registers.get(kRbp)};
  const Blob* blob = code_.find(frame.pc - sampled.after_call);
  if (!blob) return Outcome::kFailed;
  // A virtual thread's outer frames stay in the heap until they are returned to, through a stub that made no call.
  if (sampled.after_call && !blob->can_be_returned_to(frame.pc))
    return blob->kind() == Blob::Kind::kStubs ? Outcome::kOtherStack : Outcome::kFailed;
  stack_ = &stack;
  ran_off_copy_ = false;
  if (sampled.after_call) take_note(*blob, frame, sampled);
  const std::optional<State> next =
      sampled.after_call ? caller_of_calling(*blob, frame) : caller_of_interrupted(*blob, frame, sampled);
  if (!next) return ran_off_copy_ ? Outcome::kOffCopy : Outcome::kFailed;
  // Only stubs are called from outside.
  if (blob->kind() != Blob::Kind::kStubs && !owns(next->pc)) return Outcome::kFailed;
  caller = {.pc = next->pc};
  caller.set(kRsp, next->stack_pointer);
  caller.set(kRbp, next->frame_pointer);
  return Outcome::kStepped;
}

}  // namespace sonde::runtimes::hotspot
