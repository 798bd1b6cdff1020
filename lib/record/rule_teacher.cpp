#include "sonde/record/rule_teacher.h"

#include <algorithm>
#include <utility>

#include "sonde/unwind/expression.h"

namespace sonde::record {
namespace {

using bpf::FrameStep;
using unwind::Recipe;
using unwind::Rule;

constexpr uint64_t kChunk = bpf::RuleTable::kChunkBytes;
// Rules are given for this much code around the one that is wanted. More would cost time and room for code that never
// runs.
constexpr uint64_t kRuleBlock = 4 * kChunk;

static_assert(FrameStep::kUnchanged == Rule::kUnchanged && FrameStep::kLost == Rule::kLost);

std::optional<int16_t> return_address_slot(const Recipe& recipe, unwind::Arch arch) {
  const Recipe in_link_register{Recipe::Kind::kValue, unwind::register_numbers(arch).return_address};
  if (arch == unwind::Arch::kAArch64 && recipe == in_link_register) return FrameStep::kUnchanged;
  const bool is_in_frame = recipe.kind == Recipe::Kind::kStoredAt && recipe.base == Recipe::kCfa && recipe.offset < 0;
  if (is_in_frame && std::in_range<int16_t>(recipe.offset)) return recipe.offset;
  return std::nullopt;
}

// A PLT's frame address is an expression of the stack pointer and the code's place in its page. At one offset, that is
// a fixed distance.
Rule without_plt_expression(Rule rule, unwind::Arch arch, uint64_t offset) {
  if (!rule.expressions || *rule.expressions != unwind::Expressions{.cfa = rule.expressions->cfa}) return rule;
  const uint8_t stack_pointer = unwind::register_numbers(arch).stack_pointer;
  const auto distance_with = [&](uint64_t top, uint64_t load_address) -> std::optional<uint64_t> {
    unwind::Registers registers{.pc = load_address + offset};
    registers.set(stack_pointer, top);
    const unwind::StackCopy nothing{top, {}};
    const std::optional<uint64_t> frame = unwind::evaluate(rule.expressions->cfa, {arch, registers, nothing}).value;
    return frame ? std::optional(*frame - top) : std::nullopt;
  };
  // Two cases that are as unlike as they can be.
  constexpr uint64_t kAlignedTop = 0x100000, kOddTop = 0x7ffffffffff8, kLoadAddress = 0x555555555000;
  const std::optional<uint64_t> distance = distance_with(kAlignedTop, 0);
  if (!distance || distance != distance_with(kOddTop, kLoadAddress) || *distance > FrameStep::kLargestFrame)
    return rule;
  rule.cfa = {Recipe::Kind::kValue, stack_pointer, static_cast<int32_t>(*distance)};
  rule.expressions = nullptr;
  return rule;
}

bool is_file_in_kernel(const symbols::Object& object, const bpf::WantedRule& wanted) {
  if (object.kind() == symbols::ObjectKind::kVdso) return wanted.file_size == 0 && object.elf();
  if (object.kind() != symbols::ObjectKind::kFile || !object.elf()) return false;
  const symbols::FileStatus& status = object.elf()->status();
  return status.size == wanted.file_size && status.modified_at == wanted.modified_at;
}

uint64_t bit_in_chunk(uint64_t offset) { return uint64_t{1} << offset % kChunk; }

}  // namespace

FrameStep step_for(const Rule& rule, unwind::Arch arch) {
  if (rule.follows_call == Rule::Answer::kNo || rule.interrupts || rule.expressions || rule.generated) return {};
  if (rule.kind == Rule::Kind::kRoot) return {FrameStep::Kind::kRoot};
  if (rule.kind != Rule::Kind::kCfi && rule.kind != Rule::Kind::kInferred && rule.kind != Rule::Kind::kGo) return {};
  const unwind::RegisterNumbers numbers = unwind::register_numbers(arch);
  const bool by_frame_pointer = rule.cfa.base == numbers.frame_pointer;
  const int64_t size = int64_t{rule.cfa.offset} + rule.cfa_addend;
  const std::optional<int16_t> return_address = return_address_slot(rule.return_address, arch);
  if (rule.cfa.kind != Recipe::Kind::kValue || (!by_frame_pointer && rule.cfa.base != numbers.stack_pointer) ||
      size < 0 || size > FrameStep::kLargestFrame || !return_address)
    return {};
  return {.kind = by_frame_pointer ? FrameStep::Kind::kFromFramePointer : FrameStep::Kind::kFromStackPointer,
          .frame_size = static_cast<uint32_t>(size),
          .return_address = *return_address,
          // Go's tables do not say where it is, and its own frames do not need it.
          .frame_pointer = rule.kind == Rule::Kind::kGo ? FrameStep::kLost : rule.saved[unwind::kFramePointerIndex]};
}

void RuleTeacher::add(const symbols::Object& object, bpf::FileKey key, uint64_t offset, bool after_call) {
  if (table_.find(key, offset, after_call)) return;
  const symbols::FrameRules& rules = object.frame_rules();
  const Rule rule = rules.rule_at_offset(offset, arch_, {.after_call = after_call});
  const FrameStep step = step_for(after_call ? rule : without_plt_expression(rule, arch_, offset), arch_);
  bpf::RuleTable::Bytes own{offset - offset % kChunk};
  (after_call ? own.call_ends : own.sampled) = bit_in_chunk(offset);
  table_.add(key, own, step);
  if (rule.kind != Rule::Kind::kCfi) return;
  const uint64_t block = offset - offset % kRuleBlock;
  for (const symbols::FrameRules::Row& row : rules.rows_in({block, block + kRuleBlock}, arch_)) add_row(key, row);
}

void RuleTeacher::add_row(bpf::FileKey key, const symbols::FrameRules::Row& row) {
  const FrameStep step = step_for(row.rule, arch_);
  if (step.kind == FrameStep::Kind::kNeedsCopy) return;
  for (uint64_t chunk = row.start - row.start % kChunk; chunk < row.end; chunk += kChunk) {
    bpf::RuleTable::Bytes bytes{chunk};
    for (uint64_t byte = std::max(chunk, row.start); byte < std::min(chunk + kChunk, row.end); ++byte)
      bytes.sampled |= bit_in_chunk(byte);
    for (const uint64_t call_end : row.call_ends)
      if (call_end - chunk < kChunk) bytes.call_ends |= bit_in_chunk(call_end);
    table_.add(key, bytes, step);
  }
}

void RuleTeacher::answer(const bpf::WantedRule& wanted, const replay::AddressSpace& space) {
  const replay::MappedRange* range = space.find(wanted.address);
  // These differ where a map record was lost, or the file was overwritten.
  if (!range || wanted.address - range->start + range->offset != wanted.offset ||
      !is_file_in_kernel(*range->object, wanted))
    return;
  const uint64_t serial = range->object->serial();
  const std::lock_guard lock(mutex_);
  files_[serial % files_.size()] = {serial, wanted.key};
  add(*range->object, wanted.key, wanted.offset, wanted.after_call);
}

void RuleTeacher::teach(perfdata::Words frames, const replay::AddressSpace& space) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  const replay::MappedRange* range = nullptr;
  for (size_t index = 0; index < frames.size(); ++index) {
    const uint64_t address = frames[index];
    if (!range || address < range->start || address >= range->end) range = space.find(address);
    if (!range) continue;
    const uint64_t serial = range->object->serial();
    if (const KnownFile& file = files_[serial % files_.size()]; file.serial == serial)
      add(*range->object, file.key, address - range->start + range->offset, index > 0);
  }
}

}  // namespace sonde::record
