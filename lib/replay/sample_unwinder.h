// Unwinds samples that carry registers and stack, with rules from the objects that their process has mapped.
#pragma once

#include <absl/container/node_hash_map.h>

#include <vector>

#include "sonde/replay/machine.h"
#include "sonde/unwind/cfi.h"

namespace sonde::replay {

inline bool carries_stack(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_REGS_USER) && (attr.sample_type & PERF_SAMPLE_STACK_USER);
}

class SampleUnwinder final : unwind::RuleSource {
 public:
  explicit SampleUnwinder(std::optional<unwind::Arch> arch) : arch_(arch) {}

  // Replaces `chain` with the sample's call chain, context markers included, whose user part has been unwound.
  // Where it cannot unwind (a 32-bit process, a kernel thread), the chain is the sample's own and the end is kUnknown.
  perfdata::StackEnd unwind(const perfdata::Sample& sample, const perf_event_attr& attr, const AddressSpace& space,
                            std::vector<uint64_t>& chain);

 private:
  struct CachedRule {
    uint64_t address = 0;
    uint32_t generation = 0;
    unwind::Rule rule;
  };

  const unwind::Rule& rule_at(uint64_t address) override;

  std::optional<unwind::Arch> arch_;
  const AddressSpace* space_ = nullptr;
  std::vector<CachedRule> cache_;
  absl::node_hash_map<symbols::Object*, unwind::ObjectRules> rules_;
};

// A slot, of 2^bits, for an address in one generation of an address space.
inline size_t cache_slot(uint64_t address, uint32_t generation, unsigned bits) {
  return ((address + (uint64_t{generation} << 32)) * 0x9e3779b97f4a7c15) >> (64 - bits);
}

}  // namespace sonde::replay
