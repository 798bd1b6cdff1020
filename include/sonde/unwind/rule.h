// How to get from a frame to its caller, reduced to a few bytes. Registers have their DWARF numbers throughout.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace sonde::unwind {

enum class Arch { kX86_64, kAArch64 };

constexpr uint8_t kRegisterCount = 33;
constexpr int32_t kWordSize = 8;
constexpr size_t kMostPreserved = 11;

struct RegisterNumbers {
  uint8_t stack_pointer, frame_pointer, return_address;
  std::span<const uint8_t> preserved;  // those that a function gives back as it found them
};

inline constexpr uint8_t kX86Preserved[] = {6, 3, 12, 13, 14, 15};
inline constexpr uint8_t kArmPreserved[kMostPreserved] = {29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
constexpr size_t kFramePointerIndex = 0;  // in both lists

constexpr RegisterNumbers register_numbers(Arch arch) {
  if (arch == Arch::kX86_64)
    return {.stack_pointer = 7, .frame_pointer = 6, .return_address = 16, .preserved = kX86Preserved};
  return {.stack_pointer = 31, .frame_pointer = 29, .return_address = 30, .preserved = kArmPreserved};
}

// How to get one of the caller's values: `base + offset`, or what is stored there.
struct Recipe {
  enum class Kind : uint8_t { kUndefined, kValue, kStoredAt };
  static constexpr uint8_t kCfa = 255;

  Kind kind = Kind::kUndefined;
  uint8_t base = kCfa;  // a register, or the canonical frame address: the stack pointer before the call
  int32_t offset = 0;

  bool operator==(const Recipe&) const = default;
};

struct Expressions;

// All that unwinding needs to know at one address.
struct Rule {
  enum class Kind : uint8_t {
    kNoRule,
    kMissingObject,
    kNotCode,
    kCfi,            // from the tables of a compiler or a JIT
    kInferred,       // from the instructions, so its result is checked
    kGo,             // from Go's tables, which do not say whether the frame pointer has been saved yet
    kSwitchesStack,  // Go's way to its system stack, from which only frame pointers lead back
    kSignalFrame,    // the kernel's, which holds every register
    kRuntime,        // a RuntimeStepper knows the frame
    kRoot,
    kFiberRoot,  // a return address that no call made, put there to end a fiber
  };
  enum class Answer : uint8_t { kUnknown, kYes, kNo };
  // In `saved`, beside offsets from the frame address. Neither is the offset of a word.
  static constexpr int16_t kUnchanged = 0, kLost = 1;

  Kind kind = Kind::kNoRule;
  Answer follows_call = Answer::kUnknown;  // of a return address
  bool generated = false;                  // by a JIT, whose code keeps frame pointers unless it is seen not to
  bool interrupts = false;                 // the caller was stopped at an instruction, and made no call
  int32_t cfa_addend = 0;                  // added after `cfa`, for code that loads its old stack pointer
  Recipe cfa, return_address;
  std::array<int16_t, kMostPreserved> saved{};  // where each preserved register is
  // Distances from the address that was asked about: to the target of the call before it, and to the start of its
  // function. 0 where unknown.
  int32_t to_callee = 0, to_function = 0;
  // For what does not fit the above. They take precedence, and belong to whoever made the rule.
  const Expressions* expressions = nullptr;

  bool operator==(const Rule&) const = default;
};

// What a rule is wanted for.
struct Query {
  bool after_call = false;          // the address is the last byte of a call, and execution goes on after it
  bool stack_pointer_only = false;  // no other register is known

  bool operator==(const Query&) const = default;
};

// A function that has so far put `pushed` bytes on the stack, and has changed no register.
constexpr Rule frameless_rule(Arch arch, Rule::Kind kind, int32_t pushed) {
  const RegisterNumbers numbers = register_numbers(arch);
  if (arch == Arch::kAArch64)
    return {.kind = kind,
            .cfa = {Recipe::Kind::kValue, numbers.stack_pointer, pushed},
            .return_address = {Recipe::Kind::kValue, numbers.return_address, 0}};
  return {.kind = kind,
          .cfa = {Recipe::Kind::kValue, numbers.stack_pointer, pushed + kWordSize},
          .return_address = {Recipe::Kind::kStoredAt, Recipe::kCfa, -kWordSize}};
}

}  // namespace sonde::unwind
