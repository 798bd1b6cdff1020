// DWARF expressions, for the few call-frame rules that are more than a register and an offset.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "sonde/unwind/registers.h"

namespace sonde::unwind {

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 takes the 0 in a defaulted <=> for a pointer
struct Operation {
  uint8_t code;  // DW_OP_...
  uint64_t first = 0, second = 0;
  uint64_t position = 0;  // of its first byte in the expression, which is what branches count

  auto operator<=>(const Operation&) const = default;
};
// Gives the value itself, not the place where it is stored.
using Expression = std::vector<Operation>;

struct Expressions {
  struct ForRegister {
    uint8_t number;
    Expression value;

    auto operator<=>(const ForRegister&) const = default;
  };

  Expression cfa, return_address;  // empty where the rule's recipe holds
  std::vector<ForRegister> registers;

  auto operator<=>(const Expressions&) const = default;
};
// NOLINTEND(modernize-use-nullptr)

struct ExpressionInput {
  Arch arch;
  const Registers& registers;
  const StackCopy& stack;
  uint64_t cfa = 0;
};

struct Evaluation {
  std::optional<uint64_t> value;
  std::optional<uint64_t> unreadable;  // the address for want of which there is no value
};

Evaluation evaluate(const Expression& expression, const ExpressionInput& input);

}  // namespace sonde::unwind
