#include "cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace sonde::symbols {

using unwind::Arch;
using unwind::kRegisterCount;
using unwind::Recipe;
using unwind::register_numbers;
using unwind::Rule;

namespace {

// An expression's value while the registers are unknown: `base + offset`, perhaps loaded from, plus `addend`.
struct Symbolic {
  static constexpr uint8_t kConstant = 254;

  uint8_t base = kConstant;
  int64_t offset = 0;
  bool loaded = false;
  int64_t addend = 0;

  void add(int64_t amount) {
    int64_t& part = loaded ? addend : offset;
    part = static_cast<int64_t>(static_cast<uint64_t>(part) + static_cast<uint64_t>(amount));
  }
};

// Applies a binary operation to `left`. False where the result has no symbolic form.
bool fold(uint8_t operation, Symbolic& left, Symbolic right) {
  if (operation == DW_OP_plus && left.base == Symbolic::kConstant) std::swap(left, right);
  if (right.base != Symbolic::kConstant) return false;
  const auto a = static_cast<uint64_t>(left.offset);
  const auto b = static_cast<uint64_t>(right.offset);
  if (operation == DW_OP_plus || operation == DW_OP_minus) {
    left.add(static_cast<int64_t>(operation == DW_OP_plus ? b : -b));
    return true;
  }
  if (left.base != Symbolic::kConstant) return false;
  constexpr uint64_t kLongestShift = 63;
  switch (operation) {
    case DW_OP_and:
      left.offset = static_cast<int64_t>(a & b);
      return true;
    case DW_OP_shl:
      left.offset = static_cast<int64_t>(a << (b & kLongestShift));
      return true;
    case DW_OP_ge:
      left.offset = a >= b;
      return true;
    default:
      return false;
  }
}

bool is_foldable(uint8_t operation) {
  return operation == DW_OP_plus || operation == DW_OP_minus || operation == DW_OP_and || operation == DW_OP_ge ||
         operation == DW_OP_shl;
}

// Covers what compilers, linkers and hand-written assembly use. The PLT's rule depends on the address, which is known.
std::optional<Symbolic> reduce(std::span<const Dwarf_Op> operations, Arch arch, uint64_t address) {
  std::vector<Symbolic> stack;
  const auto push_register = [&](Dwarf_Word number, Dwarf_Word offset) {
    if (arch == Arch::kX86_64 && number == register_numbers(arch).return_address)
      stack.push_back({.offset = static_cast<int64_t>(address + offset)});
    else
      stack.push_back(
          {static_cast<uint8_t>(std::min<Dwarf_Word>(number, kRegisterCount)), static_cast<int64_t>(offset)});
  };
  for (const auto& [atom, number, number2, position] : operations) {
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
      stack.push_back({.offset = atom - DW_OP_lit0});
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
      stack.push_back({.offset = static_cast<int64_t>(number)});
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      push_register(atom - DW_OP_breg0, number);
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
      push_register(number, atom == DW_OP_bregx ? number2 : 0);
    } else if (atom == DW_OP_call_frame_cfa) {
      stack.push_back({Recipe::kCfa});
    } else if (atom == DW_OP_plus_uconst && !stack.empty()) {
      stack.back().add(static_cast<int64_t>(number));
    } else if (atom == DW_OP_deref && !stack.empty() && !stack.back().loaded) {
      stack.back().loaded = true;
    } else if (is_foldable(atom) && stack.size() >= 2) {
      if (!fold(atom, stack[stack.size() - 2], stack.back())) return std::nullopt;
      stack.pop_back();
    } else if (atom != DW_OP_stack_value) {
      return std::nullopt;
    }
  }
  if (stack.empty() || stack.back().base == Symbolic::kConstant) return std::nullopt;
  return stack.back();
}

Recipe recipe_of(const Symbolic& value, bool stored) {
  return {stored ? Recipe::Kind::kStoredAt : Recipe::Kind::kValue, value.base, static_cast<int32_t>(value.offset)};
}

// None where the rule is beyond us.
std::optional<Recipe> register_recipe(Dwarf_Frame* frame, int number, Arch arch, uint64_t address) {
  constexpr size_t kLibdwScratchOperations = 3;
  Dwarf_Op storage[kLibdwScratchOperations];
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0) return std::nullopt;
  if (count == 0) return Recipe{operations ? Recipe::Kind::kUndefined : Recipe::Kind::kUnchanged};
  const uint8_t last = operations[count - 1].atom;
  const bool is_value = last == DW_OP_stack_value || last == DW_OP_regx;
  const auto value = reduce({operations, count}, arch, address);
  if (!value || value->addend || (value->loaded && !is_value)) return std::nullopt;
  return recipe_of(*value, value->loaded || !is_value);
}

}  // namespace

std::optional<Rule> rule_from_cfi(Dwarf_CFI* cfi, Arch arch, uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (!cfi || dwarf_cfi_addrframe(cfi, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  bool signal = false;
  const int return_column = dwarf_frame_info(found, nullptr, nullptr, &signal);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (return_column < 0 || dwarf_frame_cfa(found, &operations, &count) != 0) return std::nullopt;
  const auto cfa = reduce({operations, count}, arch, address);
  auto return_address = register_recipe(found, return_column, arch, address);
  if (!cfa || !return_address) return std::nullopt;
  if (return_address->kind == Recipe::Kind::kUnchanged)
    return_address = {Recipe::Kind::kValue, static_cast<uint8_t>(std::min<int>(return_column, kRegisterCount)), 0};

  // A callee-saved register that the rule does not mention still has its value, whatever libdw's default says.
  const auto saved = [&](uint8_t number) {
    const Recipe recipe = register_recipe(found, number, arch, address).value_or(Recipe{Recipe::Kind::kUndefined});
    return recipe.kind == Recipe::Kind::kUndefined ? Recipe{} : recipe;
  };
  const unwind::RegisterNumbers numbers = register_numbers(arch);
  return Rule{.kind = signal ? Rule::Kind::kSignalFrame : Rule::Kind::kCfi,
              .cfa_addend = static_cast<int32_t>(cfa->addend),
              .cfa = recipe_of(*cfa, cfa->loaded),
              .return_address = *return_address,
              .frame_pointer = saved(numbers.frame_pointer),
              .extra = saved(numbers.extra)};
}

}  // namespace sonde::symbols
