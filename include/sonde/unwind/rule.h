// How to get from a frame to its caller, reduced to a few bytes. Registers have their DWARF numbers throughout.
#pragma once

#include <cstdint>

namespace sonde::unwind {

enum class Arch { kX86_64, kAArch64 };

constexpr uint8_t kRegisterCount = 33;
constexpr int32_t kWordSize = 8;

// The registers that unwinding follows.
struct RegisterNumbers {
  uint8_t stack_pointer, frame_pointer, return_address, extra;
};

constexpr RegisterNumbers register_numbers(Arch arch) {
  if (arch == Arch::kX86_64) return {.stack_pointer = 7, .frame_pointer = 6, .return_address = 16, .extra = 3};
  return {.stack_pointer = 31, .frame_pointer = 29, .return_address = 30, .extra = 30};
}

// How to get one of the caller's values: `base + offset`, or what is stored there.
struct Recipe {
  enum class Kind : uint8_t { kUnchanged, kUndefined, kValue, kStoredAt };
  static constexpr uint8_t kCfa = 255;

  Kind kind = Kind::kUnchanged;
  uint8_t base = kCfa;  // a register, or the canonical frame address
  int32_t offset = 0;

  bool operator==(const Recipe&) const = default;
};

// All that unwinding needs to know at one address.
struct Rule {
  enum class Kind : uint8_t { kCfi, kSignalFrame, kNoRule, kMissingObject, kNotCode };

  Kind kind = Kind::kNoRule;
  int32_t cfa_addend = 0;  // added after `cfa`, for expressions that load the old stack pointer
  Recipe cfa, return_address, frame_pointer;
  // The one other register that callers' rules need: rbx for lazy binding, or the link register under a signal frame.
  Recipe extra;

  bool operator==(const Rule&) const = default;
};

}  // namespace sonde::unwind
