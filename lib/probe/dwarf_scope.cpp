#include "dwarf_scope.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "registers.h"

namespace sonde::probe {
namespace {

using Steps = std::span<Dwarf_Op>;

struct RegisterSum {
  unsigned number;
  int64_t offset;
};

std::optional<unsigned> register_in(const Dwarf_Op& step) {
  if (step.atom >= DW_OP_reg0 && step.atom <= DW_OP_reg31) return step.atom - DW_OP_reg0;
  return step.atom == DW_OP_regx ? std::optional<unsigned>(step.number) : std::nullopt;
}

std::optional<RegisterSum> register_sum_in(const Dwarf_Op& step) {
  if (step.atom == DW_OP_bregx)
    return RegisterSum{static_cast<unsigned>(step.number), static_cast<int64_t>(step.number2)};
  if (step.atom < DW_OP_breg0 || step.atom > DW_OP_breg31) return std::nullopt;
  return RegisterSum{static_cast<unsigned>(step.atom - DW_OP_breg0), static_cast<int64_t>(step.number)};
}

std::optional<int64_t> constant_in(const Dwarf_Op& step) {
  if (step.atom >= DW_OP_lit0 && step.atom <= DW_OP_lit31) return step.atom - DW_OP_lit0;
  if (step.atom >= DW_OP_const1u && step.atom <= DW_OP_consts) return static_cast<int64_t>(step.number);
  return std::nullopt;
}

Steps steps_at(Dwarf_Attribute& attribute, uint64_t address) {
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  return dwarf_getlocation_addr(&attribute, address, &steps, &count, 1) > 0 ? Steps(steps, count) : Steps();
}

std::optional<RegisterSum> frame_address_in(Dwarf_CFI* rules, uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (!rules || dwarf_cfi_addrframe(rules, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  return dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 ? register_sum_in(*steps) : std::nullopt;
}

std::optional<RegisterSum> frame_address(const symbols::ProgramFile& file, uint64_t address) {
  if (const auto sum = frame_address_in(file.elf().lock_libdw().eh_frame(), address)) return sum;
  const symbols::ElfFile::Libdw libdw = file.debug_file().lock_libdw();
  return frame_address_in(libdw.dwarf() ? dwarf_getcfi(libdw.dwarf()) : nullptr, address);
}

// Turns DWARF's expressions for one address into fetches, as far as a probe can follow them.
class Locator {
 public:
  Locator(const symbols::ProgramFile& file, const FunctionCopy& copy, uint64_t address)
      : machine_(file.elf().machine()), address_(address), is_at_entry_(address == entry_point(copy.outer)) {
    Dwarf_Die outer = copy.outer;
    Dwarf_Attribute attribute;
    const Steps steps = dwarf_attr(&outer, DW_AT_frame_base, &attribute) ? steps_at(attribute, address) : Steps();
    if (steps.size() != 1) return;
    counts_from_call_ = steps[0].atom == DW_OP_call_frame_cfa;
    frame_ = counts_from_call_ ? frame_address(file, address) : register_sum_in(steps[0]);
    if (const auto number = register_in(steps[0])) frame_ = RegisterSum{*number, 0};
  }

  // Whether the frame's base holds in the prologue too.
  bool counts_from_call() const { return counts_from_call_; }

  Fetch locate(Dwarf_Die variable) const {
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(&variable, DW_AT_location, &attribute)) {
      if (const auto constant = number_of(variable, DW_AT_const_value))
        return Fetch::of_constant(static_cast<int64_t>(*constant));
      return dwarf_hasattr(&variable, DW_AT_declaration) ? Fetch::at_symbol(symbol_of(variable), 0) : Fetch();
    }
    const Steps steps = steps_at(attribute, address_);
    Fetch fetch = steps.empty() ? Fetch() : follow(steps, attribute, variable);
    return fetch.base != Fetch::Base::kRegister || register_name(fetch.number, machine_) ? fetch : Fetch();
  }

 private:
  static std::string_view symbol_of(Dwarf_Die variable) {
    const std::string_view mangled = text_of(variable, DW_AT_linkage_name);
    return mangled.empty() ? text_of(variable, DW_AT_name) : mangled;
  }

  // As if it were an address.
  Fetch first_step(Dwarf_Op& step, Dwarf_Attribute& attribute, Dwarf_Die variable) const {
    if (const auto sum = register_sum_in(step)) return Fetch::at_register(sum->number, sum->offset);
    if (const auto constant = constant_in(step)) return {.base = Fetch::Base::kConstant, .reads = {{*constant}}};
    if (step.atom == DW_OP_addr) return step.number ? Fetch::at_symbol(symbol_of(variable), step.number) : Fetch();
    if (step.atom == DW_OP_fbreg && frame_) {
      Fetch fetch = Fetch::at_register(frame_->number, frame_->offset);
      fetch.advance(step.number);
      return fetch;
    }
    Dwarf_Attribute inner;
    if (dwarf_getlocation_attr(&attribute, &step, &inner) != 0) return {};
    if (Dwarf_Addr address = 0; step.atom == DW_OP_addrx && dwarf_formaddr(&inner, &address) == 0 && address)
      return Fetch::at_symbol(symbol_of(variable), address);
    const bool is_entry_value = step.atom == DW_OP_entry_value || step.atom == DW_OP_GNU_entry_value;
    const Steps earlier = is_entry_value && is_at_entry_ ? steps_at(inner, address_) : Steps();
    const auto number = earlier.size() == 1 ? register_in(earlier[0]) : std::nullopt;
    return number ? Fetch::at_register(*number, 0) : Fetch();
  }

  Fetch follow(Steps steps, Dwarf_Attribute& attribute, Dwarf_Die variable) const {
    if (const auto number = register_in(steps[0])) return steps.size() == 1 ? Fetch::of_register(*number) : Fetch();
    Fetch fetch = first_step(steps[0], attribute, variable);
    for (const Dwarf_Op& step : steps.subspan(1)) {
      if (fetch.reads.empty()) return {};
      if (step.atom == DW_OP_deref)
        fetch.reads.push_back({});
      else if (step.atom == DW_OP_plus_uconst)
        fetch.advance(step.number);
      else if (step.atom == DW_OP_stack_value)
        fetch = address_itself(std::move(fetch));
      else
        return {};
    }
    return fetch;
  }

  static Fetch address_itself(Fetch fetch) {
    const int64_t offset = fetch.reads.back().offset;
    fetch.reads.pop_back();
    if (!fetch.reads.empty()) return offset == 0 ? fetch : Fetch();
    if (fetch.base == Fetch::Base::kConstant) return Fetch::of_constant(offset);
    return fetch.base == Fetch::Base::kRegister && offset == 0 ? fetch : Fetch();
  }

  uint16_t machine_;
  uint64_t address_;
  bool is_at_entry_;
  bool counts_from_call_ = false;
  std::optional<RegisterSum> frame_;
};

void add_variables(Dwarf_Die block, uint64_t address, const Locator& locator, std::vector<Variable>& all,
                   unsigned depth = 0) {
  const std::vector<Dwarf_Die> children = children_of(block);
  for (const Dwarf_Die child : children) {
    const int tag = tag_of(child);
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
    const std::string_view name = text_of(child, DW_AT_name);
    if (!name.empty())
      all.push_back({std::string(name), type_of(child), locator.locate(child), tag != DW_TAG_variable});
  }
  for (const Dwarf_Die child : children)
    if (tag_of(child) == DW_TAG_lexical_block && depth < kDeepestEntry && has_address(child, address))
      add_variables(child, address, locator, all, depth + 1);
}

}  // namespace

void describe_from_dwarf(const symbols::ProgramFile& file, const FunctionCopy& copy, uint64_t address, Scope& scope) {
  const Locator locator(file, copy, address);
  scope.result = type_of(copy.die);
  add_variables(unit_of(copy.die), address, locator, scope.globals);
  if (!scope.is_return) add_variables(copy.die, address, locator, scope.variables);
}

bool spills_parameters(const symbols::ProgramFile& file, const FunctionCopy& copy) {
  const Locator locator(file, copy, copy.entry);
  const uint16_t machine = file.elf().machine();
  // At the entry, only what the caller put on the stack is there already.
  const auto is_not_there_yet = [&](Dwarf_Die child) {
    Dwarf_Attribute attribute;
    if (tag_of(child) != DW_TAG_formal_parameter || !dwarf_attr(&child, DW_AT_location, &attribute)) return false;
    if (!dwarf_hasform(&attribute, DW_FORM_exprloc) && !dwarf_hasform(&attribute, DW_FORM_block1)) return false;
    const Fetch fetch = locator.locate(child);
    return fetch.base == Fetch::Base::kRegister && !fetch.reads.empty() &&
           (fetch.number != stack_pointer(machine) || fetch.reads.front().offset < 0 || !locator.counts_from_call());
  };
  return std::ranges::any_of(children_of(copy.die), is_not_there_yet);
}

}  // namespace sonde::probe
