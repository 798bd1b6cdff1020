#include "sonde/bpf/rule_table.h"

#include <algorithm>
#include <utility>

#include "unwinder_shared.h"

namespace sonde::bpf {
namespace {

static_assert(RuleTable::kChunkBytes == 1 << kChunkBits);
static_assert(FrameStep::kUnchanged == kStepUnchanged && FrameStep::kLost == kStepLost);

constexpr std::pair<FrameStep::Kind, StepKind> kStepKinds[] = {
    {FrameStep::Kind::kNeedsCopy, kStepNeedsCopy},
    {FrameStep::Kind::kRoot, kStepRoot},
    {FrameStep::Kind::kFromStackPointer, kStepFromStackPointer},
    {FrameStep::Kind::kFromFramePointer, kStepFromFramePointer}};

uint64_t pack_step(FrameStep step) {
  const auto* kind = std::ranges::find_if(kStepKinds, [&](const auto& pair) { return pair.first == step.kind; });
  return PackedStep{.fields = {kind->second, step.frame_size, step.return_address, step.frame_pointer}}.bits;
}

FrameStep unpack_step(uint64_t bits) {
  const auto fields = PackedStep{.bits = bits}.fields;
  const auto* kind = std::ranges::find_if(kStepKinds, [&](const auto& pair) { return pair.second == fields.kind; });
  return {kind->first, fields.frame_size, fields.return_address, fields.frame_pointer};
}

}  // namespace

size_t RuleTable::size_in_bytes() { return sizeof(SharedRules); }

void RuleTable::add(FileKey file, Bytes bytes, FrameStep step) {
  const uint64_t key = chunk_key(file, bytes.chunk_offset);
  RuleEntry entry{.step = pack_step(step), .sampled = bytes.sampled, .call_ends = bytes.call_ends};
  RuleEntry* place = nullptr;
  for (uint32_t probe = 0; probe < kRuleProbes && !place; ++probe) {
    RuleEntry& slot = shared_->entries[rule_slot(key, probe)];
    if (slot.seal != 0 && (slot.step != entry.step || slot.seal != seal_of(key, &slot))) continue;
    entry.sampled |= slot.sampled;
    entry.call_ends |= slot.call_ends;
    place = &slot;
  }
  if (!place) {
    ++evictions_;
    place = &shared_->entries[rule_slot(key, mix_word(key, evictions_) % kRuleProbes)];
  }
  entry.seal = seal_of(key, &entry);
  *place = entry;
}

std::optional<FrameStep> RuleTable::find(FileKey file, uint64_t offset, bool after_call) const {
  const uint64_t key = chunk_key(file, offset);
  for (uint32_t probe = 0; probe < kRuleProbes; ++probe) {
    const RuleEntry& slot = shared_->entries[rule_slot(key, probe)];
    if (slot.seal == 0) break;
    const uint64_t bytes = after_call ? slot.call_ends : slot.sampled;
    if ((bytes >> offset % kChunkBytes & 1) && slot.seal == seal_of(key, &slot)) return unpack_step(slot.step);
  }
  return std::nullopt;
}

}  // namespace sonde::bpf
