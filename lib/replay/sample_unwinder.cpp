#include "sonde/replay/sample_unwinder.h"

#include <algorithm>
#include <bit>

#include "sonde/symbols/frame_rules.h"

namespace sonde::replay {
namespace {

constexpr unsigned kRuleCacheBits = 12;
constexpr unsigned kJitPeriodBits = 29;  // about half a second

// Why a stack that goes on past its copy was not copied further.
perfdata::StackEnd why_copy_ends(uint64_t copied, uint64_t window) {
  // A record is under 64 KiB, and the kernel trims a window that would not fit.
  constexpr uint64_t kNearlyLargest = 60'000;
  if (copied >= kNearlyLargest) return perfdata::StackEnd::kLargestWindow;
  if (copied < window) return perfdata::StackEnd::kNotCopied;
  return perfdata::StackEnd::kWindow;
}

}  // namespace

uint64_t address_mask(const AddressSpace& space, uint64_t stack_pointer) {
  const uint64_t highest = std::max(stack_pointer, std::max<uint64_t>(space.end(), 1) - 1);
  return highest == 0 ? UINT64_MAX : UINT64_MAX >> std::countl_zero(highest);
}

unwind::Rule SampleUnwinder::work_out(uint64_t address, unwind::Query query) const {
  using Kind = unwind::Rule::Kind;
  const MappedRange* range = space_->find(address);
  if (!range) return {Kind::kNotCode};
  const unwind::Rule rule =
      range->object->frame_rules().rule_at_offset(address - range->start + range->offset, *arch_, query, time_);
  const symbols::Object* jit = space_->jit();
  if (rule.kind != Kind::kMissingObject || rule.generated || !jit || !range->object->build_id().empty()) return rule;
  // It may be a file that a JIT writes to.
  const unwind::Rule generated = jit->frame_rules().rule_at_offset(address, *arch_, query, time_);
  return generated.kind != Kind::kMissingObject || jit->names_any(range->start, range->end) ? generated : rule;
}

const unwind::Rule& SampleUnwinder::rule_at(uint64_t address, unwind::Query query) {
  CachedRule& cached = cache_[cache_slot(address + query.stack_pointer_only, space_->generation(), kRuleCacheBits)];
  const auto period = static_cast<uint16_t>(time_ >> kJitPeriodBits);
  const bool is_known = cached.address == address && cached.generation == space_->generation() && cached.query == query;
  if (!is_known || (cached.rule.generated && cached.period != period))
    cached = {address, space_->generation(), query, period, work_out(address, query)};
  return cached.rule;
}

perfdata::StackEnd SampleUnwinder::unwind(const perfdata::Sample& sample, const perf_event_attr& attr,
                                          const AddressSpace& space, std::vector<uint64_t>& chain, bool goes_on,
                                          unwind::RuntimeStepper* runtime) {
  const auto registers = arch_ ? unwind::Registers::from_sample(*arch_, attr.sample_regs_user, sample) : std::nullopt;
  // A kernel worker of a process has registers, but never ran in user space.
  const bool can_unwind = registers && registers->pc != 0;
  const perfdata::Words& sampled = sample.callchain;
  chain.clear();
  sampled.first(can_unwind ? sampled.find(PERF_CONTEXT_USER) : sampled.size()).append_to(chain);
  if (sample.registers_abi == PERF_SAMPLE_REGS_ABI_32) return perfdata::StackEnd::kNot64Bit;
  if (!can_unwind) return perfdata::StackEnd::kUnknown;

  const perfdata::Words kernel_walk = sampled.from(chain.size() + 1);
  // During exec the registers still belong to the old program, and its stack is gone.
  if (!goes_on && sample.stack.empty() && !chain.empty() && !space.find(registers->pc))
    return perfdata::StackEnd::kExec;
  chain.push_back(PERF_CONTEXT_USER);
  cache_.resize(size_t{1} << kRuleCacheBits);
  space_ = &space;
  time_ = sample.time;
  unwind::Input input{*arch_, *registers, sample.stack, kernel_walk};
  input.runtime = runtime;
  if (goes_on) {
    kernel_walk.append_to(chain);
    input.frames_done = kernel_walk.size();
    input.kernel_walk = {};
  }
  if (arch_ == unwind::Arch::kAArch64)
    input.address_mask = address_mask(space, registers->values[unwind::register_numbers(*arch_).stack_pointer]);
  const perfdata::StackEnd end = unwind::unwind_stack(input, *this, chain);
  return end == perfdata::StackEnd::kWindow ? why_copy_ends(sample.stack.size(), attr.sample_stack_user) : end;
}

}  // namespace sonde::replay
