#include "sonde/symbols/frame_rules.h"

#include <elf.h>

#include "file_rules.h"
#include "jit_rules.h"

namespace sonde::symbols {

FrameRules::FrameRules(const Object& object) : object_(object), expressions_(std::make_unique<ExpressionStore>()) {}

FrameRules::~FrameRules() = default;

unwind::Rule FrameRules::rule_at_offset(uint64_t offset, unwind::Arch arch, unwind::Query query, uint64_t time) const {
  using Kind = unwind::Rule::Kind;
  if (object_.kind() == ObjectKind::kJit)
    return rule_in_jit(static_cast<const JitObject&>(object_), arch, {offset, time}, query, *expressions_);
  const ElfFile* file = object_.elf();
  if (!file) return {Kind::kMissingObject};
  if (file->machine() != (arch == unwind::Arch::kX86_64 ? EM_X86_64 : EM_AARCH64)) return {Kind::kNoRule};

  constexpr uint64_t kArmInstructionSize = 4;  // there, the lowest bits of all offsets are alike
  Shard& shard = shards_[offset / kArmInstructionSize % kShardCount];
  const std::tuple key(offset, query.after_call, query.stack_pointer_only);
  {
    const std::lock_guard lock(shard.mutex);
    if (const auto known = shard.rules.find(key); known != shard.rules.end()) return known->second;
  }
  // Two threads may both get here for one offset, and then find the same rule.
  const std::optional<uint64_t> address = file->address_of_offset(offset);
  const unwind::Rule rule = address ? rule_in_file(object_, arch, *address, query, *expressions_) : unwind::Rule{};
  if (ChangeTolerance::is_in_force() && object_.has_changed()) return {unwind::Rule::Kind::kMissingObject};
  const std::lock_guard lock(shard.mutex);
  shard.rules.emplace(key, rule);
  return rule;
}

std::vector<FrameRules::Row> FrameRules::rows_in(unwind::Code::Span offsets, unwind::Arch arch) const {
  const ElfFile* file = object_.elf();
  const std::optional<uint64_t> address = file ? file->address_of_offset(offsets.start) : std::nullopt;
  if (!address) return {};
  const uint64_t size = file->bytes_at(*address, offsets.end - offsets.start).size();
  std::vector<Row> rows = rows_in_file(object_, arch, {*address, *address + size}, *expressions_);
  if (ChangeTolerance::is_in_force() && object_.has_changed()) return {};
  const uint64_t to_offset = offsets.start - *address;
  for (Row& row : rows) {
    row.start += to_offset;
    row.end += to_offset;
    for (uint64_t& call_end : row.call_ends) call_end += to_offset;
  }
  return rows;
}

}  // namespace sonde::symbols
