// Steps through a JVM's frames on x86-64, in a copy of the stack, and says which methods each is running.
//
// A frame that has made a call is whole: a compiled one has its blob's size, and the interpreter's and the stubs' have
// a frame pointer. The one that was interrupted may be in any state. For that there are guesses in order of likelihood,
// and one counts only if the frames that follow from it make sense too.
#pragma once

#include <absl/container/inlined_vector.h>

#include "code_cache.h"
#include "half_made.h"
#include "methods.h"
#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::hotspot {

class Walker final : public unwind::RuntimeStepper {
 public:
  Walker(const Memory& memory, const Layout& layout, FunctionTable& functions);
  Walker(const Walker&) = delete;

  bool is_ready() const { return code_.is_ready(); }
  // The samples that follow were taken before this.
  void begin_round();
  void begin_stack() { notes_.clear(); }
  bool owns(uint64_t address) const override { return code_.holds(address); }
  Outcome step(const Frame& frame, const unwind::StackCopy& stack, unwind::Registers& caller) override;
  // With or without steps since begin_stack(). Returns the position of the innermost frame of Java.
  std::optional<size_t> name(std::span<const uint64_t> addresses, Edits& edits);

 private:
  struct State {
    uint64_t pc, stack_pointer;
    std::optional<uint64_t> frame_pointer;
  };
  using Guesses = absl::InlinedVector<std::optional<State>, 8>;
  // What a step found out that the address does not say.
  struct Note {
    size_t position;
    const Method* interpreted;  // else it is compiled code that has been discarded
    uint64_t place;             // an index of a bytecode, or that code's return address
  };

  std::optional<uint64_t> read(uint64_t address);
  std::optional<State> above(uint64_t stack_pointer, Extent extent, std::optional<uint64_t> frame_pointer);
  std::optional<State> above_frame_pointer(std::optional<uint64_t> frame_pointer);
  const Method* interpreted_method(const State& frame);
  std::optional<State> caller_of_whole(const Blob& blob, const State& frame);
  bool makes_sense(State caller);
  std::optional<State> first_sensible(const Guesses& guesses, const State& frame);
  std::optional<State> above_entry_barrier(const State& frame);
  std::optional<State> caller_of_calling(const Blob& blob, const State& frame);

  Guesses guess_in_method(const Blob& blob, const State& frame);
  Guesses guess_in_stub(const Blob& blob, const State& frame, const unwind::Registers& registers);
  std::optional<Guesses> guess_between_methods(const Blob& blob, const State& frame, const Frame& sampled);
  std::optional<State> caller_of_interrupted(const Blob& blob, const State& frame, const Frame& sampled);
  void take_note(const Blob& blob, const State& frame, const Frame& sampled);
  bool name_compiled(const Blob& blob, uint64_t pc, size_t position, Edits& edits);

  const Layout layout_;
  FunctionTable& functions_;
  CodeCache code_;
  Methods methods_;
  Round round_ = 0;
  const unwind::StackCopy* stack_ = nullptr;
  bool ran_off_copy_ = false;
  std::vector<Note> notes_;
};

}  // namespace sonde::runtimes::hotspot
