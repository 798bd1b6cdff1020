// The frames of a language runtime that has no rules by address, but knows its own frames.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sonde/unwind/registers.h"

namespace sonde::unwind {

class RuntimeStepper {
 public:
  enum class Outcome { kStepped, kOffCopy, kOtherStack, kFailed };
  struct Frame {
    const Registers& registers;
    size_t position;  // from the leaf
    bool after_call;  // else it was interrupted, and may be half made
  };

  virtual bool owns(uint64_t address) const = 0;
  // Gives the caller's pc and stack pointer, and what else it knows.
  virtual Outcome step(const Frame& frame, const StackCopy& stack, Registers& caller) = 0;

 protected:
  ~RuntimeStepper() = default;
};

}  // namespace sonde::unwind
