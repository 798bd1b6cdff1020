// Machine instructions, reduced to where control goes next and to what they do with the stack and its pointers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sonde/unwind/rule.h"

namespace sonde::unwind {

struct Effect {
  enum class Kind : uint8_t {
    kSet,      // subject = base + offset
    kLoad,     // subject = the word at base + offset
    kStore,    // the word at base + offset = subject
    kClobber,  // subject = something else
    kZero,
  };
  static constexpr uint8_t kNoRegister = kRegisterCount - 1;  // a number that neither machine uses

  Kind kind;
  uint8_t subject;
  uint8_t base = kNoRegister;
  int32_t offset = 0;
};

struct Instruction {
  enum class Flow : uint8_t {
    kNext,
    kPadding,
    kLandingPad,  // where an indirect call may arrive
    kBranch,      // to the target, or to the next
    kJump,
    kIndirectJump,  // through a register or a table: a switch, or a tail call
    kTailCall,      // through a linker's slot
    kCall,
    kIndirectCall,
    kReturn,
    kTrap,
  };

  bool is_call() const { return flow == Flow::kCall || flow == Flow::kIndirectCall; }
  void add(Effect effect) {
    effect_store[effect_count] = effect;
    ++effect_count;
  }
  // In order. Changes to registers that are no use in finding a frame may be left out.
  std::span<const Effect> effects() const { return {effect_store.data(), effect_count}; }

  uint8_t size = 0;
  Flow flow = Flow::kNext;
  int64_t distance = 0;  // from its first byte to its target
  uint8_t effect_count = 0;
  std::array<Effect, 3> effect_store;
};

constexpr size_t kLongestInstruction = 15;

// None where the bytes start with no whole instruction.
std::optional<Instruction> decode_x86(std::string_view bytes);
std::optional<Instruction> decode_arm(std::string_view bytes);

inline std::optional<Instruction> decode(Arch arch, std::string_view bytes) {
  return arch == Arch::kX86_64 ? decode_x86(bytes) : decode_arm(bytes);
}

}  // namespace sonde::unwind
