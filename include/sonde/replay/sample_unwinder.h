// Unwinds samples that carry registers and stack, with rules from the objects that their process has mapped.
//
// Each thread needs its own. It keeps the rules that it used last in a small table by address, in front of the caches
// that the objects share (symbols/frame_rules.h). An entry is good for one generation of an address space, so it
// assumes that all the spaces it is given come from one Machine. It holds no object, and never grows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sonde/replay/machine.h"
#include "sonde/unwind/unwinder.h"

namespace sonde::replay {

inline bool carries_stack(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_REGS_USER) && (attr.sample_type & PERF_SAMPLE_STACK_USER);
}

class SampleUnwinder final : unwind::RuleSource {
 public:
  explicit SampleUnwinder(std::optional<unwind::Arch> arch) : arch_(arch) {}

  // Replaces `chain` with the sample's call chain, context markers included, whose user part has been unwound.
  // Where it cannot unwind, the chain is the sample's own, and the end is kNot64Bit or, as for a kernel thread,
  // kUnknown. With `goes_on`, the sample's user frames are right so far, and its registers are the next frame's.
  perfdata::StackEnd unwind(const perfdata::Sample& sample, const perf_event_attr& attr, const AddressSpace& space,
                            std::vector<uint64_t>& chain, bool goes_on = false,
                            unwind::RuntimeStepper* runtime = nullptr);

 private:
  struct CachedRule {
    uint64_t address = 0;
    uint32_t generation = 0;
    unwind::Query query;
    uint16_t period = 0;  // of time, for which the rule of generated code holds
    unwind::Rule rule;
  };

  const unwind::Rule& rule_at(uint64_t address, unwind::Query query) override;
  unwind::Rule work_out(uint64_t address, unwind::Query query) const;

  std::optional<unwind::Arch> arch_;
  const AddressSpace* space_ = nullptr;
  uint64_t time_ = 0;
  std::vector<CachedRule> cache_;
};

// The bits that a process's addresses use, by the highest that it has. That differs between AArch64 kernels.
uint64_t address_mask(const AddressSpace& space, uint64_t stack_pointer);

// A slot, of 2^bits, for an address in one generation of an address space.
inline size_t cache_slot(uint64_t address, uint64_t generation, unsigned bits) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // multiplying by it mixes every bit into the top ones
  constexpr unsigned kWordBits = 64;
  return ((address + (generation << kWordBits / 2)) * kGoldenRatio) >> (kWordBits - bits);
}

}  // namespace sonde::replay
