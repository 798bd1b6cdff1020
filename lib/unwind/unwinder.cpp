// Walks a copy of the top of a stack (the window), a frame at a time: the rule at the current address gives the
// caller's address, stack pointer, frame pointer and one more register. Code without a rule is assumed to keep a frame
// pointer. Where the window ends, the kernel's own walk of frame pointers continues the stack, if it came the same way.
// Nothing in the window is trusted: every read is checked, and the stack pointer may only rise, except under a signal.
#include "sonde/unwind/unwinder.h"

#include "sonde/base/bytes.h"

namespace sonde::unwind {
namespace {

using perfdata::StackEnd;

constexpr uint64_t kRedZone = 128;  // the bytes below the stack pointer that a function may use
constexpr unsigned kArmAddressBits = 48;

class Walk {
 public:
  Walk(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses)
      : input_(input),
        rules_(rules),
        addresses_(addresses),
        numbers_(register_numbers(input.arch)),
        registers_(input.registers),
        window_start_(registers_.values[numbers_.stack_pointer]) {}

  StackEnd run() {
    bool interrupted = true;  // the address is that of an instruction, not the one after a call
    for (size_t depth = 0; depth < input_.depth_limit; ++depth) {
      const uint64_t address = interrupted ? registers_.pc : registers_.pc - 1;
      const Rule rule = rules_.rule_at(address);
      if (rule.kind == Rule::Kind::kNotCode && depth > 0) return StackEnd::kBadAddress;
      interrupted = rule.kind == Rule::Kind::kSignalFrame;
      addresses_.push_back(interrupted ? registers_.pc : address);  // nothing calls a signal trampoline

      const bool has_rule = rule.kind == Rule::Kind::kCfi || interrupted;
      if (has_rule && rule.return_address.kind == Recipe::Kind::kUndefined) return StackEnd::kRoot;
      if (!has_rule && !frame_pointer_is_plausible()) return why_no_rule(rule);
      if (!step(has_rule ? rule : frame_pointer_rule())) {
        if (!left_window_) return has_rule ? StackEnd::kBadAddress : why_no_rule(rule);
        const StackEnd end = follow_kernel_walk(rule);
        return has_rule || end != StackEnd::kWindow ? end : why_no_rule(rule);
      }
      if (registers_.pc == 0) return has_rule ? StackEnd::kRoot : why_no_rule(rule);
      if (!has_rule && rules_.rule_at(registers_.pc - 1).kind == Rule::Kind::kNotCode) return why_no_rule(rule);
    }
    return StackEnd::kDepthLimit;
  }

 private:
  static StackEnd why_no_rule(const Rule& rule) {
    if (rule.kind == Rule::Kind::kNotCode) return StackEnd::kBadAddress;
    return rule.kind == Rule::Kind::kMissingObject ? StackEnd::kMissingObject : StackEnd::kNoRule;
  }

  bool known(uint8_t number) const { return number < kRegisterCount && (registers_.known >> number & 1); }

  bool frame_pointer_is_plausible() const {
    const uint64_t value = registers_.values[numbers_.frame_pointer];
    return known(numbers_.frame_pointer) && value % kWordSize == 0 &&
           value >= registers_.values[numbers_.stack_pointer];
  }

  Rule frame_pointer_rule() const {
    return {.kind = Rule::Kind::kCfi,
            .cfa = {Recipe::Kind::kValue, numbers_.frame_pointer, 2 * kWordSize},
            .return_address = {Recipe::Kind::kStoredAt, Recipe::kCfa, -kWordSize},
            .frame_pointer = {Recipe::Kind::kStoredAt, Recipe::kCfa, -2 * kWordSize}};
  }

  std::optional<uint64_t> read(uint64_t address) {
    const uint64_t offset = address - window_start_;
    if (offset < input_.stack.size() && input_.stack.size() - offset >= kWordSize)
      return load<uint64_t>(input_.stack.data() + offset);
    left_window_ = true;
    return std::nullopt;
  }

  std::optional<uint64_t> evaluate(const Recipe& recipe, uint8_t number, uint64_t cfa) {
    const auto unchanged = [&] { return known(number) ? std::optional(registers_.values[number]) : std::nullopt; };
    if (recipe.kind == Recipe::Kind::kUnchanged) return unchanged();
    if (recipe.kind == Recipe::Kind::kUndefined || (recipe.base != Recipe::kCfa && !known(recipe.base)))
      return std::nullopt;
    const uint64_t value = (recipe.base == Recipe::kCfa ? cfa : registers_.values[recipe.base]) + recipe.offset;
    if (recipe.kind == Recipe::Kind::kValue) return value;
    // In an epilogue the rule still names a slot that has been popped, and the register has its old value again.
    if (window_start_ - value - 1 < kRedZone) return unchanged();
    return read(value);
  }

  // Pointer authentication signs the high bits of AArch64 return addresses.
  uint64_t code_address(uint64_t value) const {
    return input_.arch == Arch::kAArch64 ? value & ((uint64_t{1} << kArmAddressBits) - 1) : value;
  }

  bool step(const Rule& rule) {
    left_window_ = false;
    const auto base = evaluate(rule.cfa, Recipe::kCfa, 0);
    if (!base) return false;
    const uint64_t cfa = *base + rule.cfa_addend;
    const bool signal = rule.kind == Rule::Kind::kSignalFrame;  // a handler may have a stack of its own
    if (!signal && cfa < registers_.values[numbers_.stack_pointer]) return false;
    const auto return_address = evaluate(rule.return_address, numbers_.return_address, cfa);
    if (!return_address) return false;
    const auto frame_pointer = evaluate(rule.frame_pointer, numbers_.frame_pointer, cfa);
    const bool keeps_extra = signal || input_.arch == Arch::kX86_64;
    const auto extra = keeps_extra ? evaluate(rule.extra, numbers_.extra, cfa) : std::nullopt;

    registers_.pc = code_address(*return_address);
    registers_.known = 0;
    set(numbers_.stack_pointer, cfa);
    set(numbers_.frame_pointer, frame_pointer);
    set(numbers_.extra, extra);
    return true;
  }

  void set(uint8_t number, std::optional<uint64_t> value) {
    registers_.values[number] = value.value_or(0);
    registers_.known |= uint64_t{value.has_value()} << number;
  }

  bool keeps_frame_pointer(const Rule& rule) const {
    if (rule.kind != Rule::Kind::kCfi) return true;
    return input_.arch == Arch::kX86_64 ? rule.cfa.base == numbers_.frame_pointer
                                        : rule.frame_pointer.kind == Recipe::Kind::kStoredAt;
  }

  // The kernel followed frame pointers through all of the stack. Retracing its steps inside the window shows where in
  // its list our own frame pointer is, if it came this way at all.
  StackEnd follow_kernel_walk(Rule rule) {
    if (!frame_pointer_is_plausible()) return StackEnd::kWindow;
    const perfdata::Words& walk = input_.kernel_walk;
    size_t index = 1;
    std::optional<uint64_t> link = input_.registers.values[numbers_.frame_pointer];
    while (link != registers_.values[numbers_.frame_pointer]) {
      if (!link || index >= walk.size()) return StackEnd::kWindow;
      link = read(*link);
      ++index;
    }

    const size_t before = addresses_.size();
    bool unbroken = true;
    for (; index < walk.size(); ++index) {
      const uint64_t address = code_address(walk[index]) - 1;
      const Rule& caller = rules_.rule_at(address);
      if (caller.kind == Rule::Kind::kNotCode) break;
      unbroken &= keeps_frame_pointer(rule);
      addresses_.push_back(address);
      rule = caller;
    }
    if (!unbroken || addresses_.size() == before) return StackEnd::kWindow;
    return rule.return_address.kind == Recipe::Kind::kUndefined ? StackEnd::kRoot : StackEnd::kFramePointer;
  }

  const Input& input_;
  RuleSource& rules_;
  std::vector<uint64_t>& addresses_;
  RegisterNumbers numbers_;
  Registers registers_;
  uint64_t window_start_;
  bool left_window_ = false;
};

}  // namespace

StackEnd unwind_stack(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses) {
  return Walk(input, rules, addresses).run();
}

}  // namespace sonde::unwind
