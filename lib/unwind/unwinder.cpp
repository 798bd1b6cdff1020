// Walks a copy of the top of a stack (the window), a frame at a time: the rule at the current address gives the
// caller's address and preserved registers. Nothing in the window is trusted: every read is checked, the stack pointer
// may only rise, except under a signal, and a return address that no table vouches for must follow a call.
//
// The kernel has followed frame pointers through the whole stack. The walk keeps track of where in that chain it is, so
// that the chain can take over wherever the rules give out.
#include "sonde/unwind/unwinder.h"

#include "step.h"

namespace sonde::unwind {
namespace {

using perfdata::StackEnd;

class Walk {
 public:
  Walk(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses)
      : input_(input),
        rules_(rules),
        addresses_(addresses),
        numbers_(register_numbers(input.arch)),
        stack_{input.registers.values[numbers_.stack_pointer], input.stack},
        stepper_(input.arch, stack_),
        link_(input.registers.get(numbers_.frame_pointer)) {
    frame_->registers = input.registers;
    const bool after_call = input.frames_done > 0;
    frame_->address = input.registers.pc - after_call;
    frame_->rule = rule_at(frame_->address, {.after_call = after_call});
  }

  StackEnd run() {
    if (input_.frames_done > 0 && !is_believable(frame_->rule, true)) return StackEnd::kBadAddress;
    for (depth_ = input_.frames_done; depth_ < kDeepestStack; ++depth_) {
      const Rule::Kind kind = frame_->rule.kind;
      const bool was_never_called = kind == Rule::Kind::kFiberRoot || frame_->rule.interrupts;
      addresses_.push_back(was_never_called ? frame_->registers.pc : frame_->address);
      if (kind == Rule::Kind::kRoot || kind == Rule::Kind::kFiberRoot) return doubt_.value_or(StackEnd::kRoot);
      if (kind == Rule::Kind::kGo) leave_go_stub_frame();
      keep_up_with_kernel();
      if (const std::optional<StackEnd> end = find_caller()) return *end;
      std::swap(frame_, caller_);
    }
    return StackEnd::kTooDeep;
  }

 private:
  struct Frame {
    Registers registers;
    uint64_t address = 0;  // the pc, or the last byte of the call before it
    Rule rule;
  };
  // The last frame whose frame pointer was in the kernel's chain.
  struct Junction {
    size_t address_count;  // with that frame's
    size_t walk_index;     // of the return address at that frame pointer
    bool owns_link;        // otherwise the frame pointer is that of some caller, which the chain leaves out
  };
  enum class Outcome { kStepped, kZero, kOffCopy, kFailed };

  const Rule& rule_at(uint64_t address, Query query) {
    static constexpr Rule kRuntimes{.kind = Rule::Kind::kRuntime, .generated = true};
    return input_.runtime && input_.runtime->owns(address) ? kRuntimes : rules_.rule_at(address, query);
  }

  uint64_t stack_pointer() const { return frame_->registers.values[numbers_.stack_pointer]; }
  std::optional<uint64_t> frame_pointer() const { return frame_->registers.get(numbers_.frame_pointer); }
  bool is_on_sampled_stack(uint64_t address) const {
    constexpr uint64_t kLargestStack = uint64_t{64} << 20;
    return address - stack_.start < kLargestStack;
  }

  // Fills in the caller by `rule`.
  Outcome try_rule(const Rule& rule) {
    if (!stepper_.step(rule, frame_->registers, caller_->registers)) {
      const std::optional<uint64_t> wanted = stepper_.unreadable();
      return wanted && is_on_sampled_stack(*wanted) ? Outcome::kOffCopy : Outcome::kFailed;
    }
    return check_caller(rule.interrupts, rule.kind == Rule::Kind::kInferred);
  }

  // Once it has its registers.
  Outcome check_caller(bool was_interrupted, bool is_guess) {
    uint64_t& pc = caller_->registers.pc;
    pc &= input_.address_mask;
    if (pc == 0) return Outcome::kZero;
    caller_->address = was_interrupted ? pc : pc - 1;
    caller_->rule = rule_at(caller_->address, {.after_call = !was_interrupted});
    return is_believable(caller_->rule, is_guess) ? Outcome::kStepped : Outcome::kFailed;
  }

  static bool is_believable(const Rule& caller, bool is_guess) {
    return caller.kind != Rule::Kind::kNotCode && !(is_guess && caller.follows_call == Rule::Answer::kNo);
  }

  Outcome try_frame_pointer() {
    if (frame_pointer().value_or(1) % kWordSize != 0) return Outcome::kFailed;
    Rule rule{.kind = Rule::Kind::kInferred,
              .cfa = {Recipe::Kind::kValue, numbers_.frame_pointer, 2 * kWordSize},
              .return_address = {Recipe::Kind::kStoredAt, Recipe::kCfa, -kWordSize}};
    rule.saved.fill(Rule::kLost);
    rule.saved[kFramePointerIndex] = -2 * kWordSize;
    return try_rule(rule);
  }

  // Tables that were written by hand can be wrong. And of a thread that was asleep before the recording, only the stack
  // pointer is known.
  Outcome try_rule_or_instructions(const Rule& rule) {
    const Outcome outcome = try_rule(rule);
    const bool is_sound = outcome == Outcome::kStepped && caller_->rule.follows_call != Rule::Answer::kNo &&
                          caller_->rule.kind != Rule::Kind::kFiberRoot;
    if (is_sound || outcome == Outcome::kOffCopy || rule.interrupts) return outcome;
    const bool needs_red_zone = outcome == Outcome::kFailed && stack_.is_in_red_zone(stepper_.unreadable().value_or(0));
    if (try_without_registers() == Outcome::kStepped) return Outcome::kStepped;
    return needs_red_zone ? try_second_copy(rule) : try_rule(rule);
  }

  // OpenSSL's hashes keep their old stack pointer just below the new one, where the kernel copies nothing. But their
  // frame has it too: the first word that points up the frame, at a return address.
  Outcome try_second_copy(Rule rule) {
    constexpr uint64_t kLargestFrame = 4096;
    rule.kind = Rule::Kind::kInferred;
    rule.expressions = nullptr;
    for (uint64_t slot = 0; slot < kLargestFrame; slot += kWordSize) {
      const uint64_t distance = stack_.read(stack_pointer() + slot).value_or(0) - stack_pointer();
      if (distance <= slot || distance >= kLargestFrame) continue;
      rule.cfa = {Recipe::Kind::kValue, numbers_.stack_pointer, static_cast<int32_t>(distance + kWordSize)};
      if (try_rule(rule) == Outcome::kStepped && caller_->rule.follows_call == Rule::Answer::kYes)
        return Outcome::kStepped;
    }
    return Outcome::kFailed;
  }

  Outcome try_without_registers() {
    const bool after_call = frame_->address != frame_->registers.pc;
    Rule rule = rule_at(frame_->address, {.after_call = after_call, .stack_pointer_only = true});
    if (rule.kind != Rule::Kind::kInferred) return Outcome::kFailed;
    if (rule.cfa.kind != Recipe::Kind::kUndefined) return try_rule(rule);
    // The frame's size varies. It ends at a return address whose call leads to this very function.
    const uint64_t function = frame_->address + rule.to_function;
    rule.cfa = {Recipe::Kind::kValue, numbers_.stack_pointer, 0};
    for (Outcome outcome = Outcome::kFailed; rule.to_function != 0 && outcome != Outcome::kOffCopy;) {
      rule.cfa.offset += kWordSize;
      outcome = try_rule(rule);
      if (outcome == Outcome::kStepped && caller_->address + caller_->rule.to_callee == function) return outcome;
      if (stack_pointer() + rule.cfa.offset > stack_.start + stack_.bytes.size()) break;
    }
    return Outcome::kFailed;
  }

  static bool has_recipes(const Rule& rule) {
    using enum Rule::Kind;
    return rule.kind == kCfi || rule.kind == kInferred || rule.kind == kGo || rule.kind == kSignalFrame;
  }

  // The kernel's chain is no help from here on, as such code may use the frame pointer for anything.
  std::optional<StackEnd> leave_runtime_frame() {
    link_.reset();
    junction_.reset();
    const RuntimeStepper::Frame frame{frame_->registers, depth_, frame_->address != frame_->registers.pc};
    const RuntimeStepper::Outcome outcome = input_.runtime->step(frame, stack_, caller_->registers);
    if (outcome == RuntimeStepper::Outcome::kOffCopy) return StackEnd::kWindow;
    if (outcome == RuntimeStepper::Outcome::kOtherStack) return StackEnd::kOtherStack;
    if (outcome == RuntimeStepper::Outcome::kStepped && check_caller(false, true) == Outcome::kStepped)
      return std::nullopt;
    return StackEnd::kGeneratedCode;
  }

  // Returns the stack's end, unless it has filled in the caller.
  std::optional<StackEnd> find_caller() {
    const Rule& rule = frame_->rule;
    if (rule.kind == Rule::Kind::kRuntime) return leave_runtime_frame();
    if (rule.kind == Rule::Kind::kSwitchesStack) return follow_kernel_walk(StackEnd::kOtherStack);
    Outcome outcome = has_recipes(rule) ? try_rule_or_instructions(rule) : Outcome::kFailed;
    if (outcome == Outcome::kStepped) return std::nullopt;
    if (outcome == Outcome::kOffCopy) return follow_kernel_walk(StackEnd::kWindow);
    if (outcome == Outcome::kZero && rule.kind != Rule::Kind::kInferred && !has_link_above())
      return doubt_.value_or(StackEnd::kRoot);

    const StackEnd cause = why_rule_failed();
    outcome = try_frame_pointer();
    if (outcome != Outcome::kStepped)
      return follow_kernel_walk(outcome == Outcome::kOffCopy && rule.generated ? StackEnd::kWindow : cause);
    if (!doubt_ && !rule.generated && !keeps_frame_pointer(rule)) doubt_ = cause;
    return std::nullopt;
  }

  // A fiber can end in a return address of 0, but so can a rule that is wrong.
  bool has_link_above() {
    const std::optional<uint64_t> link = frame_pointer();
    if (!link || *link < stack_pointer()) return false;
    const std::optional<uint64_t> pc = stack_.read(*link + kWordSize);
    return pc && rule_at((*pc & input_.address_mask) - 1, {.after_call = true}).follows_call == Rule::Answer::kYes;
  }

  StackEnd why_rule_failed() const {
    const Rule::Kind kind = frame_->rule.kind;
    if (!is_on_sampled_stack(stack_pointer())) return StackEnd::kOtherStack;
    if (frame_->rule.generated) return StackEnd::kGeneratedCode;
    if (kind == Rule::Kind::kMissingObject) return StackEnd::kMissingObject;
    return kind == Rule::Kind::kNoRule || kind == Rule::Kind::kInferred ? StackEnd::kNoRule : StackEnd::kBadAddress;
  }

  bool keeps_frame_pointer(const Rule& rule) const {
    using enum Rule::Kind;
    if (rule.kind == kGo || rule.kind == kSwitchesStack) return rule.cfa.offset > kWordSize;
    if (rule.kind != kCfi && rule.kind != kInferred) return rule.generated && rule.kind != kRuntime;
    if (input_.arch == Arch::kAArch64) return rule.saved[kFramePointerIndex] < 0;
    return rule.cfa.base == numbers_.frame_pointer || rule.expressions;
  }

  // Around a call to one of its block moves, Go points the frame pointer at a small frame below the stack pointer.
  void leave_go_stub_frame() {
    constexpr int32_t kLinkSize = 2 * kWordSize;
    const int32_t size = frame_->rule.cfa.offset;
    if (input_.arch != Arch::kX86_64 || size < kLinkSize || frame_pointer() != stack_pointer() - kLinkSize) return;
    const uint64_t own = stack_pointer() + size - kLinkSize;
    if (link_ == frame_pointer()) {
      link_ = own;
      ++link_index_;
    }
    frame_->registers.set(numbers_.frame_pointer, own);
  }

  // One step passes one link of the chain at most.
  void keep_up_with_kernel() {
    const std::optional<uint64_t> own = frame_pointer();
    if (!link_ || !own) return;
    if (*own != *link_) {
      if (stack_.read(*link_) != own) return;
      link_ = own;
      ++link_index_;
    }
    junction_ = {addresses_.size(), link_index_, keeps_frame_pointer(frame_->rule)};
  }

  // Go switches stacks in functions with no frame, so the chain leaves out their caller. But the call that led there
  // may name it.
  bool add_caller_of_switch(uint64_t next_address, const Rule& next) {
    if (frame_->rule.kind != Rule::Kind::kSwitchesStack || next.to_callee == 0) return false;
    const uint64_t callee = next_address + next.to_callee;
    if (callee != frame_->address + frame_->rule.to_function) addresses_.push_back(callee);
    return true;
  }

  // How many entries of the kernel's chain, from this one on, are return addresses.
  size_t count_believable(size_t first) {
    const perfdata::Words& walk = input_.kernel_walk;
    size_t index = first;
    while (index < walk.size() && is_believable(rule_in_walk(index), true)) ++index;
    return index - first;
  }

  uint64_t address_in_walk(size_t index) const { return (input_.kernel_walk[index] & input_.address_mask) - 1; }
  const Rule& rule_in_walk(size_t index) { return rule_at(address_in_walk(index), {.after_call = true}); }

  StackEnd follow_kernel_walk(StackEnd cause) {
    if (!junction_) return cause;
    const size_t count = count_believable(junction_->walk_index);
    const size_t ours_beyond = addresses_.size() - junction_->address_count;
    // Frames that led nowhere give way to a longer chain. Those that only reached the end of the window are right.
    if (count <= ours_beyond || (ours_beyond > 0 && cause == StackEnd::kWindow)) return cause;
    addresses_.resize(junction_->address_count);

    bool unbroken = ours_beyond == 0;
    bool has_link = junction_->owns_link;
    for (size_t index = junction_->walk_index; index < junction_->walk_index + count; ++index) {
      const uint64_t address = address_in_walk(index);
      const Rule rule = rule_in_walk(index);
      if (!has_link && !add_caller_of_switch(address, rule)) unbroken = false;
      addresses_.push_back(rule.kind == Rule::Kind::kFiberRoot || rule.interrupts ? address + 1 : address);
      if (rule.kind == Rule::Kind::kRoot || rule.kind == Rule::Kind::kFiberRoot)
        return unbroken ? doubt_.value_or(StackEnd::kRoot) : cause;
      has_link = keeps_frame_pointer(rule);
      frame_->address = address;
      frame_->rule = rule;
    }
    return unbroken ? doubt_.value_or(StackEnd::kFramePointer) : cause;
  }

  const Input& input_;
  RuleSource& rules_;
  std::vector<uint64_t>& addresses_;
  RegisterNumbers numbers_;
  StackCopy stack_;
  Stepper stepper_;
  size_t depth_ = 0;
  Frame frames_[2];
  Frame* frame_ = &frames_[0];
  Frame* caller_ = &frames_[1];
  std::optional<StackEnd> doubt_;  // why a caller may be missing, even if the root is reached

  std::optional<uint64_t> link_;  // the frame pointer at which the kernel found entry `link_index_` of its chain
  size_t link_index_ = 1;
  std::optional<Junction> junction_;
};

}  // namespace

StackEnd unwind_stack(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses) {
  return Walk(input, rules, addresses).run();
}

}  // namespace sonde::unwind
