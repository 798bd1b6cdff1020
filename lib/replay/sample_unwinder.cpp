#include "sonde/replay/sample_unwinder.h"

#include <algorithm>

#include "sonde/symbols/frame_rules.h"

namespace sonde::replay {
namespace {

constexpr unsigned kRuleCacheBits = 12;

}  // namespace

const unwind::Rule& SampleUnwinder::rule_at(uint64_t address) {
  CachedRule& cached = cache_[cache_slot(address, space_->generation(), kRuleCacheBits)];
  if (cached.address == address && cached.generation == space_->generation()) return cached.rule;
  cached = {address, space_->generation(), {unwind::Rule::Kind::kNotCode}};
  if (const MappedRange* range = space_->find(address))
    cached.rule = range->object->frame_rules().rule_at_offset(address - range->start + range->offset, *arch_);
  return cached.rule;
}

perfdata::StackEnd SampleUnwinder::unwind(const perfdata::Sample& sample, const perf_event_attr& attr,
                                          const AddressSpace& space, std::vector<uint64_t>& chain) {
  const auto registers = arch_ ? unwind::Registers::from_sample(*arch_, attr.sample_regs_user, sample) : std::nullopt;
  // A kernel worker of a process has registers, but never ran in user space.
  const bool can_unwind = registers && registers->pc != 0;
  const perfdata::Words& sampled = sample.callchain;
  chain.clear();
  while (chain.size() < sampled.size() && !(can_unwind && sampled[chain.size()] == PERF_CONTEXT_USER))
    chain.push_back(sampled[chain.size()]);
  if (!can_unwind) return perfdata::StackEnd::kUnknown;

  const perfdata::Words kernel_walk{
      sampled.bytes.substr(std::min(sampled.size(), chain.size() + 1) * sizeof(uint64_t))};
  // During exec the registers still belong to the old program, and its stack is gone.
  if (sample.stack.empty() && !chain.empty() && !space.find(registers->pc)) return perfdata::StackEnd::kBadAddress;
  chain.push_back(PERF_CONTEXT_USER);
  cache_.resize(size_t{1} << kRuleCacheBits);
  space_ = &space;
  return unwind::unwind_stack({*arch_, *registers, sample.stack, kernel_walk}, *this, chain);
}

}  // namespace sonde::replay
