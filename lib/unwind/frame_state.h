// What the registers and the stack hold after some instructions, in terms of what they held before them (the origin).
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sonde/unwind/instruction.h"

namespace sonde::unwind {

// `base + offset`. A base below kRegisterCount is that register at the origin. Unknowns gives out the others.
struct Value {
  uint32_t base = 0;
  int64_t offset = 0;

  bool is_of_register() const { return base < kRegisterCount; }
  bool operator==(const Value&) const = default;
};

// The bases that instructions make up, shared by all the paths of one search.
class Unknowns {
 public:
  Value arbitrary();
  Value loaded_from(Value address);
  // The address, where `value` is a word of the origin's memory, plus its offset.
  std::optional<Value> source_of(Value value) const;

 private:
  static constexpr uint32_t kFirstArbitrary = uint32_t{1} << 31;

  std::vector<Value> sources_;
  uint32_t arbitrary_count_ = 0;
};

class FrameState {
 public:
  explicit FrameState(Arch arch);

  // A call changes only the registers that its callee need not preserve.
  void apply(const Instruction& instruction, Unknowns& unknowns);
  void forget_stack_pointer(Unknowns& unknowns);
  Value stack_pointer() const { return values_[register_numbers(arch_).stack_pointer]; }
  // Whether the frame pointer was zeroed without being saved, which is how the ABIs mark the first frame of a thread.
  bool is_outermost() const { return is_outermost_; }

  // For a state at a return: the rule at the origin.
  std::optional<Rule> rule_at_origin(Unknowns& unknowns) const;
  // For a state whose origin is its function's entry: the rule here. With `stack_pointer_only`, in a frame whose size
  // is not fixed, the rule has no frame address.
  std::optional<Rule> rule_here(bool stack_pointer_only) const;

 private:
  struct Store {
    Value address, value;
  };

  Value load(Value address, Unknowns& unknowns) const;
  void store(Value address, Value value);
  void apply(const Effect& effect, Unknowns& unknowns);
  std::optional<int64_t> slot_of(uint8_t number) const;
  std::optional<uint8_t> holder_of(uint8_t number) const;
  bool find_frame_address(Rule& rule, bool stack_pointer_only) const;

  Arch arch_;
  std::array<Value, kRegisterCount> values_;
  std::vector<Store> stores_;
  bool is_outermost_ = false;
};

}  // namespace sonde::unwind
