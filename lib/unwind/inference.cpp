// There are two ways to learn a frame from instructions. Going forward to a return shows what will be popped, and needs
// no symbols; it is certain unless it passes a call, which might not return. Going from the function's entry shows what
// has been pushed, and works for code that never returns; it is certain where the entry is known. The certain one wins.
#include "sonde/unwind/inference.h"

#include "path_search.h"

namespace sonde::unwind {
namespace {

constexpr size_t kInstructionBudget = 30'000;
constexpr Code::Span kEverywhere{0, UINT64_MAX};

struct Exit {
  std::optional<Rule> rule;  // none where the way there hides the frame
  bool passes_call = false;
  // It returns with the stack as it was at a call. So does a way that runs on from the call into the next function.
  bool calls_without_frame = false;
};

std::optional<Exit> find_exit(const Code& code, Arch arch, uint64_t pc, bool after_call) {
  size_t budget = kInstructionBudget;
  PathSearch search(code, arch, kEverywhere, budget);
  if (after_call)
    search.add_after_call({pc, FrameState(arch)});
  else
    search.add({pc, FrameState(arch)});
  std::optional<Exit> best;
  while (search.advance()) {
    const Instruction::Flow flow = search.instruction().flow;
    if (flow != Instruction::Flow::kReturn && flow != Instruction::Flow::kTailCall) continue;
    const Path& path = search.path();
    const Exit exit{path.state.rule_at_origin(search.unknowns()), path.calls > 0,
                    path.stack_at_last_call == path.state.stack_pointer()};
    if (exit.rule && !exit.calls_without_frame) return exit;
    if (!best || (exit.rule && !best->rule)) best = exit;
  }
  return best;
}

// Looks for the state at `pc` among the instructions of one function.
class EntrySearch {
 public:
  EntrySearch(const Code& code, Arch arch, Code::Span bounds, size_t& budget)
      : arch_(arch), bounds_(bounds), search_(code, arch, bounds, budget) {
    search_.add({bounds.start, FrameState(arch)});
  }

  std::optional<FrameState> find(uint64_t pc, bool after_call) {
    uint64_t unmet = bounds_.start;
    for (;;) {
      while (search_.advance()) {
        const Path& path = search_.path();
        if (pops_too_much(path)) return std::nullopt;
        if (!after_call && path.address == pc) return path.state;
        if (after_call && path.address + search_.instruction().size == pc) return state_in_call();
        if (search_.instruction().flow == Instruction::Flow::kIndirectJump) note_switch(path);
      }
      // The cases of a switch are reached only through its table, and have the frame that it has.
      const uint64_t next = search_.next_unmet(unmet);
      const uint64_t end = bounds_.end == kEverywhere.end ? search_.furthest() : bounds_.end;
      if (!at_switch_ || next >= end || next == unmet) return std::nullopt;
      unmet = next;
      at_switch_->address = unmet;
      search_.add(*at_switch_);
    }
  }

  uint64_t next_function() const { return search_.next_unmet(bounds_.start); }

 private:
  // Then it did not start at an entry. Code that starts a thread takes its arguments from the stack.
  bool pops_too_much(const Path& path) const {
    const Value top = path.state.stack_pointer();
    return top.base == register_numbers(arch_).stack_pointer && top.offset > 0 && !path.state.is_outermost();
  }

  FrameState state_in_call() {
    FrameState state = search_.path().state;
    state.apply(search_.instruction(), search_.unknowns());
    return state;
  }

  // A jump with no frame may be a tail call, so one with a frame is the better guess.
  void note_switch(const Path& path) {
    const Value at_entry{register_numbers(arch_).stack_pointer};
    if (!at_switch_ || at_switch_->state.stack_pointer() == at_entry) at_switch_ = path;
  }

  Arch arch_;
  Code::Span bounds_;
  PathSearch search_;
  std::optional<Path> at_switch_;
};

// Without symbols: each function is taken to start at the first instruction that those before it do not reach.
std::optional<FrameState> sweep_to(const Code& code, Arch arch, uint64_t from, uint64_t pc, bool after_call) {
  size_t budget = kInstructionBudget;
  uint64_t start = PathSearch(code, arch, kEverywhere, budget).next_unmet(from);
  while (start <= pc && budget > 0) {
    EntrySearch search(code, arch, {start, kEverywhere.end}, budget);
    if (std::optional<FrameState> state = search.find(pc, after_call)) return state;
    const uint64_t next = search.next_function();
    if (next == start) break;
    start = next;
  }
  return std::nullopt;
}

std::optional<FrameState> state_from_entry(const Code& code, Arch arch, Code::Span function, uint64_t pc,
                                           bool after_call) {
  if (pc - after_call >= function.end) return sweep_to(code, arch, function.end, pc, after_call);
  size_t budget = kInstructionBudget;
  return EntrySearch(code, arch, function, budget).find(pc, after_call);
}

bool is_by_stack_pointer(const Rule& rule, Arch arch) { return rule.cfa.base == register_numbers(arch).stack_pointer; }

}  // namespace

std::optional<Rule> infer_rule(const Code& code, Arch arch, uint64_t pc, Query query) {
  const std::optional<Exit> exit = find_exit(code, arch, pc, query.after_call);
  std::optional<Rule> by_exit = exit ? exit->rule : std::nullopt;
  if (by_exit && query.stack_pointer_only && !is_by_stack_pointer(*by_exit, arch)) by_exit = std::nullopt;
  if (by_exit && !exit->passes_call) return by_exit;

  const uint64_t address = pc - query.after_call;
  const std::optional<Code::Span> function = code.function_before(address);
  const bool knows_entry = function && address < function->end;
  if (by_exit && !exit->calls_without_frame && !knows_entry) return by_exit;
  std::optional<FrameState> state =
      function ? state_from_entry(code, arch, *function, pc, query.after_call) : std::nullopt;
  // A symbol with no size can cover several functions.
  const bool is_beyond_first = !state && !by_exit && knows_entry;
  if (is_beyond_first) state = sweep_to(code, arch, function->start, pc, query.after_call);
  if (!state) return by_exit;
  if (state->is_outermost() && !exit) return Rule{Rule::Kind::kRoot};
  std::optional<Rule> by_entry = state->rule_here(query.stack_pointer_only);
  if (!by_entry) return by_exit;
  if (knows_entry && !is_beyond_first) by_entry->to_function = static_cast<int32_t>(function->start - address);
  return by_entry;
}

bool can_return(const Code& code, Arch arch, uint64_t pc) { return find_exit(code, arch, pc, false).has_value(); }

PrecedingCall call_before(const Code& code, Arch arch, uint64_t pc) {
  // The commonest first, since the tail of one instruction can read as another.
  constexpr size_t kX86CallSizes[] = {5, 6, 2, 3, 7, 4, 8};
  constexpr size_t kArmCallSizes[] = {4};
  if (code.bytes_at(pc - 1, 1).empty()) return {Rule::Answer::kUnknown};
  for (const size_t size : arch == Arch::kX86_64 ? std::span<const size_t>(kX86CallSizes) : kArmCallSizes) {
    const std::optional<Instruction> call = decode(arch, code.bytes_at(pc - size, size));
    if (!call || call->size != size || !call->is_call()) continue;
    if (call->flow == Instruction::Flow::kIndirectCall) return {Rule::Answer::kYes};
    return {Rule::Answer::kYes, pc - size + call->distance};
  }
  return {Rule::Answer::kNo};
}

std::vector<uint64_t> call_ends(const Code& code, Arch arch, Code::Span span) {
  constexpr char kX86DirectCall = '\xe8', kX86IndirectGroup = '\xff';
  constexpr uint64_t kArmInstructionSize = 4;
  const std::string_view bytes = code.bytes_at(span.start, span.end - span.start);
  std::vector<uint64_t> ends;
  for (size_t at = 0; at < bytes.size(); ++at) {
    const bool may_start = arch == Arch::kX86_64 ? bytes[at] == kX86DirectCall || bytes[at] == kX86IndirectGroup
                                                 : (span.start + at) % kArmInstructionSize == 0;
    const std::optional<Instruction> instruction = may_start ? decode(arch, bytes.substr(at)) : std::nullopt;
    if (instruction && instruction->is_call()) ends.push_back(span.start + at + instruction->size - 1);
  }
  return ends;
}

bool is_signal_return(const Code& code, Arch arch, uint64_t pc, bool after_call) {
  using namespace std::string_view_literals;
  struct Trampoline {
    Arch arch;
    std::string_view set_number, call_kernel;  // for rt_sigreturn
  };
  constexpr Trampoline kTrampolines[] = {
      {Arch::kX86_64, "\x48\xc7\xc0\x0f\0\0\0"sv, "\x0f\x05"},  // mov $15, %rax; syscall
      {Arch::kX86_64, "\xb8\x0f\0\0\0"sv, "\x0f\x05"},          // mov $15, %eax
      {Arch::kX86_64, "\x6a\x0f\x58", "\x0f\x05"},              // push $15; pop %rax
      {Arch::kAArch64, "\x68\x11\x80\xd2", "\x01\0\0\xd4"sv},   // mov x8, #139; svc #0
      {Arch::kAArch64, "\x68\x11\x80\x52", "\x01\0\0\xd4"sv},   // mov w8, #139
  };
  for (const auto& [its_arch, set_number, call_kernel] : kTrampolines) {
    if (its_arch != arch) continue;
    const size_t size = set_number.size() + call_kernel.size();
    // A handler returns to its start. It can also be sampled at its second instruction, or inside the kernel.
    for (const size_t done : {size_t{0}, set_number.size(), size}) {
      const std::string_view bytes = code.bytes_at(pc - done, size);
      if (bytes.size() == size && bytes.starts_with(set_number) && bytes.ends_with(call_kernel)) return true;
      if (after_call) break;
    }
  }
  return false;
}

}  // namespace sonde::unwind
