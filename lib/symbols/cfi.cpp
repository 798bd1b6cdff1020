#include "cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>

namespace sonde::symbols {
namespace {

using unwind::Expression;
using unwind::Recipe;
using unwind::Rule;

Expression expression_of(std::span<const Dwarf_Op> operations) {
  Expression expression;
  // What libdw puts in front of the stored operations has no position.
  for (const auto& [atom, number, number2, offset] : operations)
    expression.push_back({atom, number, number2, expression.empty() ? 0 : offset});
  return expression;
}

// The recipe that gives the same value, if there is one.
std::optional<Recipe> as_recipe(std::span<const unwind::Operation> operations) {
  Recipe recipe{Recipe::Kind::kValue};
  if (operations.back().code == DW_OP_deref) recipe.kind = Recipe::Kind::kStoredAt;
  if (operations.back().code == DW_OP_deref || operations.back().code == DW_OP_stack_value)
    operations = operations.first(operations.size() - 1);
  if (operations.empty()) return std::nullopt;

  const unwind::Operation& first = operations.front();
  const bool is_of_register =
      (first.code == DW_OP_bregx || first.code == DW_OP_regx) && first.first < unwind::kRegisterCount;
  if (!is_of_register && first.code != DW_OP_call_frame_cfa) return std::nullopt;
  if (is_of_register) recipe.base = first.first;
  uint64_t offset = first.code == DW_OP_bregx ? first.second : 0;
  for (const unwind::Operation& operation : operations.subspan(1)) {
    if (operation.code != DW_OP_plus_uconst) return std::nullopt;
    offset += operation.first;
  }
  if (!std::in_range<int32_t>(static_cast<int64_t>(offset))) return std::nullopt;
  recipe.offset = static_cast<int32_t>(offset);
  return recipe;
}

class RuleBuilder {
 public:
  RuleBuilder(Dwarf_Frame* frame, unwind::Arch arch) : frame_(frame), numbers_(unwind::register_numbers(arch)) {}

  std::optional<Rule> build(ExpressionStore& store) {
    const int return_column = dwarf_frame_info(frame_, nullptr, nullptr, &rule_.interrupts);
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (return_column < 0 || dwarf_frame_cfa(frame_, &operations, &count) != 0 || count == 0) return std::nullopt;
    const Value return_address = value_of(return_column);
    if (return_address.is_undefined) return Rule{Rule::Kind::kRoot};

    set(expression_of({operations, count}), rule_.cfa, rest_.cfa);
    if (return_address.expression.empty())
      rule_.return_address = {Recipe::Kind::kValue,
                              static_cast<uint8_t>(std::min<int>(return_column, unwind::kRegisterCount))};
    else
      set(return_address.expression, rule_.return_address, rest_.return_address);
    for (size_t index = 0; index < numbers_.preserved.size(); ++index) add_preserved(index);
    // A signal interrupts code that may have its frame in any register.
    for (uint8_t number = 0; number <= std::max(numbers_.stack_pointer, numbers_.return_address); ++number)
      if (number == numbers_.stack_pointer || (rule_.interrupts && std::ranges::count(numbers_.preserved, number) == 0))
        add_other(number);
    if (rest_ != unwind::Expressions{}) rule_.expressions = store.keep(std::move(rest_));
    return rule_;
  }

 private:
  struct Value {
    Expression expression;  // empty where the register is unchanged or undefined
    bool is_undefined = false;
  };

  Value value_of(int number) const {
    constexpr size_t kLibdwScratchOperations = 3;
    Dwarf_Op storage[kLibdwScratchOperations];
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_frame_register(frame_, number, storage, &operations, &count) != 0) return {};
    if (count == 0) return {.is_undefined = operations != nullptr};
    Expression expression = expression_of({operations, count});
    const uint8_t last = expression.back().code;
    if (last != DW_OP_stack_value && last != DW_OP_regx)
      expression.push_back({.code = DW_OP_deref, .position = UINT64_MAX});
    return {std::move(expression)};
  }

  static void set(const Expression& value, Recipe& recipe, Expression& otherwise) {
    if (const std::optional<Recipe> simple = as_recipe(value))
      recipe = *simple;
    else
      otherwise = value;
  }

  // One that the rule does not mention still has its value, whatever libdw's default says.
  void add_preserved(size_t index) {
    Expression value = value_of(numbers_.preserved[index]).expression;
    if (value.empty()) return;
    const std::optional<Recipe> recipe = as_recipe(value);
    if (recipe && recipe->kind == Recipe::Kind::kStoredAt && recipe->base == Recipe::kCfa &&
        std::in_range<int16_t>(recipe->offset) && recipe->offset != Rule::kUnchanged && recipe->offset != Rule::kLost)
      rule_.saved[index] = static_cast<int16_t>(recipe->offset);
    else
      rest_.registers.push_back({numbers_.preserved[index], std::move(value)});
  }

  void add_other(uint8_t number) {
    Expression value = value_of(number).expression;
    const bool is_usual =
        number == numbers_.stack_pointer && !value.empty() && as_recipe(value) == Recipe{Recipe::Kind::kValue};
    if (!value.empty() && !is_usual) rest_.registers.push_back({number, std::move(value)});
  }

  Dwarf_Frame* frame_;
  unwind::RegisterNumbers numbers_;
  Rule rule_{Rule::Kind::kCfi};
  unwind::Expressions rest_;
};

}  // namespace

std::optional<Rule> rule_from_cfi(Dwarf_CFI* cfi, unwind::Arch arch, uint64_t address, ExpressionStore& store,
                                  uint64_t* end) {
  Dwarf_Frame* found = nullptr;
  if (!cfi || dwarf_cfi_addrframe(cfi, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  if (end) dwarf_frame_info(found, nullptr, end, nullptr);
  return RuleBuilder(found, arch).build(store);
}

}  // namespace sonde::symbols
