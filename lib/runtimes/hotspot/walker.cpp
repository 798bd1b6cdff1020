#include "walker.h"

#include <algorithm>

namespace sonde::runtimes::hotspot {
namespace {

constexpr uint64_t kSlot = sizeof(uint64_t);
// How far below the interpreter's frame pointer these are. The JVM exports only the first.
constexpr uint64_t kCallersStackSlot = 1 * kSlot, kMethodSlot = 3 * kSlot, kBytecodeSlot = 8 * kSlot;

// DWARF's numbers. On the way into the interpreter rbx has the method, r13 the caller's stack pointer, and rax for a
// time the return address. Within it r13 points at the bytecode. On the way out rbx has that stack pointer, and r13 the
// return address.
enum Register : uint8_t { kRax = 0, kRbx = 3, kRbp = 6, kRsp = 7, kR13 = 13 };

constexpr std::string_view kEnter = "\x55\x48\x8b\xec";  // push rbp; mov rbp, rsp
constexpr std::string_view kLeave = "\xc9\x41\x5d";      // leave; pop r13
constexpr std::string_view kJumpBack = "\x41\xff\xe5";   // jmp r13

constexpr std::string_view kVmFile = "[HotSpot]";

// Where it cannot, the address is junk, or its code has been replaced since the sample.
bool can_be_returned_to(const Blob& blob, uint64_t pc) {
  if (blob.kind() == Blob::Kind::kInterpreter) return true;  // which pushes its return addresses itself
  if (blob.kind() == Blob::Kind::kMethod && (blob.is_deoptimizer(pc) || blob.describes(pc))) return true;
  return unwind::call_before(blob, unwind::Arch::kX86_64, pc).exists == unwind::Rule::Answer::kYes;
}

}  // namespace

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
    if (!blob || !can_be_returned_to(*blob, caller.pc)) return false;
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

Walker::Guesses Walker::guess_in_method(const Blob& blob, const State& frame) {
  const auto with = [&](std::optional<Extent> extent) {
    return extent ? above(frame.stack_pointer, *extent, frame.frame_pointer) : std::nullopt;
  };
  if (blob.frame_bytes() <= kSlot) return {with(Extent())};
  const uint64_t whole = blob.frame_bytes() - kSlot;
  Guesses guesses;
  if (const std::optional<uint64_t> entry = blob.prologue_around(frame.pc))
    guesses.push_back(with(extent_after(blob.bytes_from(*entry).substr(0, frame.pc - *entry))));
  guesses.push_back(with(extent_before(blob.bytes_from(frame.pc))));
  if (blob.is_in_stubs(frame.pc)) guesses.push_back(with(Extent()));
  // Moves within the frame, and a few intrinsics, push a word or two.
  for (const uint64_t pushed : {0 * kSlot, 1 * kSlot, 2 * kSlot}) guesses.push_back(with(Extent{whole + pushed, true}));
  guesses.push_back(with(Extent()));  // the slow path of a return
  return guesses;
}

Walker::Guesses Walker::guess_in_stub(const Blob& blob, const State& frame, const unwind::Registers& registers) {
  const auto with = [&](Extent extent) { return above(frame.stack_pointer, extent, frame.frame_pointer); };
  Guesses guesses;
  if (const std::optional<Extent> extent = extent_before(blob.bytes_from(frame.pc))) guesses.push_back(with(*extent));
  if (blob.frame_bytes() > kSlot) guesses.push_back(with({blob.frame_bytes() - kSlot, true}));
  guesses.push_back(with({}));
  if (blob.name().starts_with("I2C/C2I")) {
    // These move the arguments and the return address, between the interpreter and compiled code.
    for (const std::optional<uint64_t> pc : {stack_->read(frame.stack_pointer), registers.get(kRax)})
      for (const std::optional<uint64_t> top : {registers.get(kR13), registers.get(kRsp)})
        if (pc && top) guesses.push_back(State{*pc, *top, frame.frame_pointer});
    return guesses;
  }
  // One that has made no frame has left an outer frame's pointer there, and to follow that would skip callers.
  constexpr uint64_t kLargestStubFrame = 4096;
  if (frame.frame_pointer.value_or(0) - frame.stack_pointer < kLargestStubFrame && !interpreted_method(frame)) {
    guesses.push_back(above_frame_pointer(frame.frame_pointer));
    guesses.push_back(above_entry_barrier(frame));
  }
  guesses.push_back(with({kSlot, false}));
  return guesses;
}

// None where the interpreter has a frame that is whole enough.
std::optional<Walker::Guesses> Walker::guess_between_methods(const Blob& blob, const State& frame,
                                                             const Frame& sampled) {
  const Codelet* codelet = code_.codelet_at(frame.pc);
  if (!codelet) return std::nullopt;
  const std::string_view code = blob.bytes_from(codelet->start).substr(0, codelet->end - codelet->start);
  const size_t at = frame.pc - codelet->start;
  const unwind::Registers& registers = sampled.registers;
  const auto state = [&](std::optional<uint64_t> pc, Register top, std::optional<uint64_t> frame_pointer) {
    return pc && registers.get(top) ? std::optional(State{*pc, *registers.get(top), frame_pointer}) : std::nullopt;
  };
  const std::optional<uint64_t> on_top = stack_->read(frame.stack_pointer);

  const size_t left_at = at == 0 ? std::string_view::npos : code.rfind(kLeave, at - 1);
  if (const size_t jump = code.find(kJumpBack, left_at); jump != std::string_view::npos && at <= jump)
    return Guesses{state(at == left_at + 1 ? on_top : registers.get(kR13), kRbx, frame.frame_pointer)};
  if (!codelet->enters_method) return std::nullopt;

  const size_t enters_at = code.find(kEnter);
  const bool has_pointer = enters_at != std::string_view::npos && at >= enters_at + kEnter.size();
  if (has_pointer && frame.frame_pointer >= frame.stack_pointer + kMethodSlot) return std::nullopt;
  if (const Method* method = methods_.find(registers.get(kRbx).value_or(0)))
    notes_.push_back({sampled.position, method, 0});
  if (has_pointer) {
    std::optional<State> caller = above_frame_pointer(frame.frame_pointer);
    if (!caller) return Guesses();
    const bool is_saved = frame.frame_pointer > frame.stack_pointer;
    caller->stack_pointer =
        (is_saved ? read(*frame.frame_pointer - kCallersStackSlot) : registers.get(kR13)).value_or(0);
    return Guesses{caller};
  }
  const bool has_pushed = enters_at != std::string_view::npos && at > enters_at;
  if (has_pushed) return Guesses{state(stack_->read(frame.stack_pointer + kSlot), kR13, frame.frame_pointer)};
  return Guesses{state(on_top, kR13, frame.frame_pointer), state(registers.get(kRax), kR13, frame.frame_pointer)};
}

std::optional<Walker::State> Walker::caller_of_interrupted(const Blob& blob, const State& frame, const Frame& sampled) {
  std::optional<Guesses> guesses;
  if (blob.kind() == Blob::Kind::kMethod)
    guesses = guess_in_method(blob, frame);
  else if (blob.kind() == Blob::Kind::kStubs)
    guesses = guess_in_stub(blob, frame, sampled.registers);
  else
    guesses = guess_between_methods(blob, frame, sampled);
  if (!guesses) {
    take_note(blob, frame, sampled);
    return caller_of_whole(blob, frame);
  }
  if (const std::optional<State> caller = first_sensible(*guesses, frame)) return caller;
  // C++ calls two stubs too. The unwinder checks that such a return address follows a call.
  if (blob.name() == "flush_icache_stub") return above(frame.stack_pointer, {}, frame.frame_pointer);
  constexpr uint64_t kCallStubReach = 256;  // to either side of its call
  const bool is_in_call_stub = frame.pc - (code_.call_stub_return() - kCallStubReach) < 2 * kCallStubReach;
  return is_in_call_stub ? above_frame_pointer(frame.frame_pointer) : std::nullopt;
}

void Walker::take_note(const Blob& blob, const State& frame, const Frame& sampled) {
  if (blob.kind() == Blob::Kind::kMethod && blob.is_deoptimizer(frame.pc)) {
    if (const std::optional<uint64_t> original = read(frame.stack_pointer + blob.original_pc_offset()))
      notes_.push_back({sampled.position, nullptr, *original});
    return;
  }
  const Method* method = blob.kind() == Blob::Kind::kInterpreter ? interpreted_method(frame) : nullptr;
  if (!method) return;
  // The slot is brought up to date only for calls.
  std::optional<uint32_t> index =
      sampled.after_call ? std::nullopt : method->index_of(sampled.registers.get(kR13).value_or(0));
  if (!index) index = method->index_of(stack_->read(*frame.frame_pointer - kBytecodeSlot).value_or(0));
  notes_.push_back({sampled.position, method, index.value_or(0)});
}

Walker::Outcome Walker::step(const Frame& sampled, const unwind::StackCopy& stack, unwind::Registers& caller) {
  const unwind::Registers& registers = sampled.registers;
  const State frame{registers.pc, registers.get(kRsp).value_or(0), registers.get(kRbp)};
  const Blob* blob = code_.find(frame.pc - sampled.after_call);
  if (!blob) return Outcome::kFailed;
  // A virtual thread's outer frames stay in the heap until they are returned to, through a stub that made no call.
  if (sampled.after_call && !can_be_returned_to(*blob, frame.pc))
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

bool Walker::name_compiled(const Blob& blob, uint64_t pc, size_t position, Edits& edits) {
  std::vector<Scope> scopes =
      position == 0 && blob.prologue_around(pc - 1) ? std::vector<Scope>() : blob.scopes_from(pc);
  if (scopes.empty()) scopes.push_back({blob.method(), 0});
  const Method* outermost = methods_.find(scopes.back().method, blob.read_in());
  if (!outermost) return false;
  for (const Scope& scope : std::span(scopes).first(scopes.size() - 1))
    if (const Method* inlined = methods_.find(scope.method, blob.read_in()))
      edits.insert(position, inlined->function, inlined->line_at(scope.bytecode_index));
  edits.replace(position, outermost->function, outermost->line_at(scopes.back().bytecode_index));
  return true;
}

std::optional<size_t> Walker::name(std::span<const uint64_t> addresses, Edits& edits) {
  std::optional<size_t> innermost;
  auto note = notes_.begin();
  for (size_t position = 0; position < addresses.size(); ++position) {
    const Blob* blob = code_.find(addresses[position]);
    if (!blob) continue;
    if (position > 0 && blob->kind() == Blob::Kind::kMethod && !can_be_returned_to(*blob, addresses[position] + 1))
      continue;
    while (note != notes_.end() && note->position < position) ++note;
    const bool is_noted = note != notes_.end() && note->position == position;
    bool is_java = true;
    if (is_noted && note->interpreted) {
      edits.replace(position, note->interpreted->function, note->interpreted->line_at(note->place));
    } else if (blob->kind() == Blob::Kind::kMethod) {
      is_java = name_compiled(*blob, is_noted ? note->place : addresses[position] + 1, position, edits);
    } else {
      const bool is_call_stub = addresses[position] + 1 == code_.call_stub_return();
      const FunctionId stub = functions_.compiled(is_call_stub ? "call_stub" : blob->name(), kVmFile);
      edits.replace(position, stub, 0, innermost.has_value());
      is_java = false;
    }
    if (is_java && !innermost) innermost = position;
  }
  return innermost;
}

}  // namespace sonde::runtimes::hotspot
