#include "sonde/symbols/frame_rules.h"

#include <elf.h>
#include <elfutils/libdw.h>

#include "cfi.h"
#include "known_code.h"

namespace sonde::symbols {

using unwind::Arch;
using unwind::Rule;

namespace {

// Opening DWARF decompresses all of it, so we look first whether there is anything to gain.
bool has_debug_frame(const ElfFile& file) {
  return !file.section(".debug_frame").empty() || !file.section(".zdebug_frame").empty();
}

std::optional<Rule> rule_from_eh_frame(const ElfFile& file, Arch arch, uint64_t address) {
  const ElfFile::Libdw libdw = file.lock_libdw();
  return rule_from_cfi(libdw.eh_frame(), arch, address);
}

std::optional<Rule> rule_from_debug_frame(const Object& object, Arch arch, uint64_t address) {
  const ElfFile* file = has_debug_frame(*object.elf()) ? object.elf() : object.debug_file();
  if (!file || !has_debug_frame(*file)) return std::nullopt;
  const ElfFile::Libdw libdw = file->lock_libdw();
  return libdw.dwarf() ? rule_from_cfi(dwarf_getcfi(libdw.dwarf()), arch, address) : std::nullopt;
}

}  // namespace

Rule FrameRules::rule_at_offset(uint64_t offset, Arch arch) const {
  const ElfFile* file = object_.elf();
  if (!file) return {object_.kind() == ObjectKind::kJit ? Rule::Kind::kNoRule : Rule::Kind::kMissingObject};
  if (file->machine() != (arch == Arch::kX86_64 ? EM_X86_64 : EM_AARCH64)) return {Rule::Kind::kNoRule};

  constexpr uint64_t kArmInstructionSize = 4;  // there, the lowest bits of all offsets are alike
  Shard& shard = shards_[offset / kArmInstructionSize % kShardCount];
  {
    const std::lock_guard lock(shard.mutex);
    if (const auto known = shard.rules.find(offset); known != shard.rules.end()) return known->second;
  }
  // Two threads may both get here for one offset, and then find the same rule.
  const Rule rule = work_out(*file, offset, arch);
  const std::lock_guard lock(shard.mutex);
  shard.rules.emplace(offset, rule);
  return rule;
}

Rule FrameRules::work_out(const ElfFile& file, uint64_t offset, Arch arch) const {
  const std::optional<uint64_t> address = file.address_of_offset(offset);
  if (!address) return {Rule::Kind::kNoRule};
  std::optional<Rule> rule = signal_trampoline_rule(file, arch, *address);
  if (!rule) rule = rule_from_eh_frame(file, arch, *address);
  if (!rule) rule = rule_from_debug_frame(object_, arch, *address);
  if (!rule) rule = rule_without_cfi(file, arch, offset, *address);
  return rule.value_or(Rule{Rule::Kind::kNoRule});
}

}  // namespace sonde::symbols
