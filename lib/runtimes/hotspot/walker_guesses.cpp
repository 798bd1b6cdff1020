// The caller of the frame that was interrupted, which may be in any state.
#include "walker.h"
#include "x86_frames.h"

namespace sonde::runtimes::hotspot {
namespace {

constexpr std::string_view kEnter = "\x55\x48\x8b\xec";  // push rbp; mov rbp, rsp
constexpr std::string_view kLeave = "\xc9\x41\x5d";      // leave; pop r13
constexpr std::string_view kJumpBack = "\x41\xff\xe5";   // jmp r13

}  // namespace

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

}  // namespace sonde::runtimes::hotspot
