// The stack machine of DWARF 5, section 2.5, less the operations that call-frame information may not use.
#include "sonde/unwind/expression.h"

#include <dwarf.h>

#include <algorithm>

namespace sonde::unwind {
namespace {

constexpr unsigned kWordBits = 64;

std::optional<uint64_t> apply_unary(uint8_t code, uint64_t value) {
  if (code == DW_OP_abs) return static_cast<int64_t>(value) < 0 ? -value : value;
  if (code == DW_OP_neg) return -value;
  if (code == DW_OP_not) return ~value;
  return std::nullopt;
}

std::optional<uint64_t> apply_binary(uint8_t code, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  switch (code) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_div:
      if (right == 0) return std::nullopt;
      return signed_right == -1 ? -left : static_cast<uint64_t>(signed_left / signed_right);
    case DW_OP_mod:
      return right == 0 ? std::nullopt : std::optional(left % right);
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_xor:
      return left ^ right;
    case DW_OP_shl:
      return right < kWordBits ? left << right : 0;
    case DW_OP_shr:
      return right < kWordBits ? left >> right : 0;
    case DW_OP_shra:
      return signed_left >> std::min<uint64_t>(right, kWordBits - 1);
    case DW_OP_eq:
      return left == right;
    case DW_OP_ne:
      return left != right;
    case DW_OP_lt:
      return signed_left < signed_right;
    case DW_OP_le:
      return signed_left <= signed_right;
    case DW_OP_gt:
      return signed_left > signed_right;
    case DW_OP_ge:
      return signed_left >= signed_right;
    default:
      return std::nullopt;
  }
}

class StackMachine {
 public:
  StackMachine(const Expression& expression, const ExpressionInput& input) : expression_(expression), input_(input) {}

  Evaluation run() {
    constexpr int kMostSteps = 1000;  // an expression can loop
    for (int steps = 0; next_ < expression_.size(); ++steps) {
      const Operation& operation = expression_[next_];
      ++next_;
      if (steps == kMostSteps || !perform(operation)) return {.unreadable = unreadable_};
    }
    return {.value = pop()};
  }

 private:
  static constexpr size_t kDeepest = 64;

  bool push(std::optional<uint64_t> value) {
    if (!value || depth_ == kDeepest) return false;
    stack_[depth_] = *value;
    ++depth_;
    return true;
  }

  std::optional<uint64_t> pick(uint64_t from_top) const {
    return from_top < depth_ ? std::optional(stack_[depth_ - 1 - from_top]) : std::nullopt;
  }

  std::optional<uint64_t> pop() {
    const std::optional<uint64_t> top = pick(0);
    if (top) --depth_;
    return top;
  }

  bool push_register(uint64_t number, uint64_t offset) {
    const bool is_pc = input_.arch == Arch::kX86_64 && number == register_numbers(input_.arch).return_address;
    const std::optional<uint64_t> value = is_pc ? input_.registers.pc : input_.registers.get(number);
    return value && push(*value + offset);
  }

  bool dereference(uint64_t size) {
    const std::optional<uint64_t> address = pop();
    if (!address || size > kWordSize) return false;
    const std::optional<uint64_t> value = input_.stack.read(*address, size);
    if (!value) unreadable_ = address;
    return push(value);
  }

  // The top goes below the next `count - 1`.
  bool sink_top(size_t count) {
    if (depth_ < count) return false;
    std::rotate(&stack_[depth_ - count], &stack_[depth_ - 1], stack_.data() + depth_);
    return true;
  }

  bool jump(const Operation& from) {
    constexpr uint64_t kJumpSize = 3;
    const uint64_t target = from.position + kJumpSize + static_cast<int16_t>(from.first);
    const auto is_reached = [&](const Operation& operation) { return operation.position >= target; };
    next_ = std::find_if(expression_.begin(), expression_.end(), is_reached) - expression_.begin();
    return true;
  }

  bool calculate(uint8_t code) {
    const std::optional<uint64_t> right = pop();
    if (!right) return false;
    if (const std::optional<uint64_t> result = apply_unary(code, *right)) return push(result);
    const std::optional<uint64_t> left = pop();
    return left && push(apply_binary(code, *left, *right));
  }

  bool perform(const Operation& operation) {
    const uint8_t code = operation.code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operation.first);
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31) return push_register(code - DW_OP_reg0, 0);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31) return push_register(code - DW_OP_breg0, operation.first);
    switch (code) {
      case DW_OP_regx:
        return push_register(operation.first, 0);
      case DW_OP_bregx:
        return push_register(operation.first, operation.second);
      case DW_OP_call_frame_cfa:
        return push(input_.cfa);
      case DW_OP_dup:
        return push(pick(0));
      case DW_OP_over:
        return push(pick(1));
      case DW_OP_pick:
        return push(pick(operation.first));
      case DW_OP_drop:
        return pop().has_value();
      case DW_OP_swap:
        return sink_top(2);
      case DW_OP_rot:
        return sink_top(3);
      case DW_OP_deref:
        return dereference(kWordSize);
      case DW_OP_deref_size:
        return dereference(operation.first);
      case DW_OP_plus_uconst:
        return push(operation.first) && calculate(DW_OP_plus);
      case DW_OP_skip:
        return jump(operation);
      case DW_OP_bra: {
        const std::optional<uint64_t> condition = pop();
        return condition && (*condition == 0 || jump(operation));
      }
      case DW_OP_nop:
      case DW_OP_stack_value:
        return true;
      default:
        return calculate(code);
    }
  }

  const Expression& expression_;
  const ExpressionInput& input_;
  size_t next_ = 0;
  std::array<uint64_t, kDeepest> stack_;
  size_t depth_ = 0;
  std::optional<uint64_t> unreadable_;
};

}  // namespace

Evaluation evaluate(const Expression& expression, const ExpressionInput& input) {
  return StackMachine(expression, input).run();
}

}  // namespace sonde::unwind
