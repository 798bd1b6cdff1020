#include "sonde/unwind/cfi.h"

#include <dwarf.h>
#include <elf.h>
#include <elfutils/libdw.h>

#include <span>

#include "known_code.h"
#include "registers.h"

namespace sonde::unwind {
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

bool fold(uint8_t operation, Symbolic& left, Symbolic right) {
  if (operation == DW_OP_plus && left.base == Symbolic::kConstant) std::swap(left, right);
  if (right.base != Symbolic::kConstant) return false;
  const auto a = static_cast<uint64_t>(left.offset), b = static_cast<uint64_t>(right.offset);
  if (operation == DW_OP_plus || operation == DW_OP_minus)
    return left.add(static_cast<int64_t>(operation == DW_OP_plus ? b : -b)), true;
  if (left.base != Symbolic::kConstant) return false;
  left.offset = static_cast<int64_t>(operation == DW_OP_and ? a & b : operation == DW_OP_shl ? a << (b & 63) : a >= b);
  return true;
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
    } else if ((atom == DW_OP_plus || atom == DW_OP_minus || atom == DW_OP_and || atom == DW_OP_ge ||
                atom == DW_OP_shl) &&
               stack.size() >= 2 && fold(atom, stack.end()[-2], stack.back())) {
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
  Dwarf_Op storage[3], *operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0) return std::nullopt;
  if (count == 0) return Recipe{operations ? Recipe::Kind::kUndefined : Recipe::Kind::kUnchanged};
  const uint8_t last = operations[count - 1].atom;
  const bool is_value = last == DW_OP_stack_value || last == DW_OP_regx;
  const auto value = reduce({operations, count}, arch, address);
  if (!value || value->addend || (value->loaded && !is_value)) return std::nullopt;
  return recipe_of(*value, value->loaded || !is_value);
}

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
  const RegisterNumbers numbers = register_numbers(arch);
  return Rule{signal ? Rule::Kind::kSignalFrame : Rule::Kind::kCfi,
              static_cast<int32_t>(cfa->addend),
              recipe_of(*cfa, cfa->loaded),
              *return_address,
              saved(numbers.frame_pointer),
              saved(numbers.extra)};
}

}  // namespace

ObjectRules::ObjectRules(symbols::Object& object, Arch arch)
    : object_(object), arch_(arch), eh_frame_(nullptr, dwarf_cfi_end) {
  if (const symbols::ElfFile* file = object.elf()) eh_frame_.reset(dwarf_getcfi_elf(file->handle()));
}

Rule ObjectRules::rule_at_offset(uint64_t offset) {
  const auto [entry, added] = rules_.try_emplace(offset);
  if (added) entry->second = work_out(offset);
  return entry->second;
}

// Opening DWARF decompresses all of it, so this looks first whether there is anything to gain.
Dwarf_CFI_s* ObjectRules::debug_frame() {
  const auto frames_of = [](symbols::ElfFile* file) -> Dwarf_CFI* {
    const bool present = file && !(file->section(".debug_frame").empty() && file->section(".zdebug_frame").empty());
    return present && file->dwarf() ? dwarf_getcfi(file->dwarf()) : nullptr;
  };
  Dwarf_CFI* own = frames_of(object_.elf());
  return own ? own : frames_of(object_.debug_file());
}

Rule ObjectRules::work_out(uint64_t offset) {
  const symbols::ElfFile* file = object_.elf();
  if (!file) return {object_.kind() == symbols::ObjectKind::kJit ? Rule::Kind::kNoRule : Rule::Kind::kMissingObject};
  const auto address = file->address_of_offset(offset);
  if (!address || file->machine() != (arch_ == Arch::kX86_64 ? EM_X86_64 : EM_AARCH64)) return {Rule::Kind::kNoRule};
  std::optional<Rule> rule = signal_trampoline_rule(*file, arch_, *address);
  if (!rule) rule = rule_from_cfi(eh_frame_.get(), arch_, *address);
  if (!rule) rule = rule_from_cfi(debug_frame(), arch_, *address);
  if (!rule) rule = rule_without_cfi(*file, arch_, offset, *address);
  return rule.value_or(Rule{Rule::Kind::kNoRule});
}

}  // namespace sonde::unwind
