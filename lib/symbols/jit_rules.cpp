#include "jit_rules.h"

#include <elf.h>

#include <map>

#include "sonde/base/bytes.h"
#include "sonde/symbols/function_bounds.h"
#include "sonde/unwind/inference.h"

namespace sonde::symbols {
namespace {

class DumpedCode final : public unwind::Code {
 public:
  DumpedCode(uint64_t start, std::string bytes) : start_(start), bytes_(std::move(bytes)) {}

  std::string_view bytes_at(uint64_t address, size_t size) const override {
    return address - start_ < bytes_.size() ? std::string_view(bytes_).substr(address - start_, size) : "";
  }

 private:
  uint64_t start_;
  std::string bytes_;
};

// Reads each page once.
class RunningCode final : public unwind::Code {
 public:
  explicit RunningCode(const ProcessMemory& memory) : memory_(memory) {}

  std::string_view bytes_at(uint64_t address, size_t size) const override {
    const uint64_t offset = address % ProcessMemory::kPageSize;
    const std::string_view first = page(address - offset);
    if (first.empty()) return "";
    if (offset + size <= first.size()) return first.substr(offset, size);
    joined_ = first.substr(offset);
    joined_ += page(address - offset + ProcessMemory::kPageSize).substr(0, size - joined_.size());
    return joined_;
  }

 private:
  std::string_view page(uint64_t start) const {
    const auto [entry, added] = pages_.try_emplace(start);
    if (added) entry->second = memory_.page(start);
    return entry->second;
  }

  const ProcessMemory& memory_;
  mutable std::map<uint64_t, std::string> pages_;
  mutable std::string joined_;
};

// libdw reads call-frame information only out of an ELF file, so this is one with nothing else.
std::string elf_with_eh_frame(std::string_view eh_frame, unwind::Arch arch) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNames = "\0.eh_frame\0"sv;
  constexpr uint64_t kAddress = uint64_t{1} << 32;  // the function's is given as a distance back from it
  enum Section : uint16_t { kNull, kEhFrame, kNameTable, kSectionCount };
  constexpr uint64_t kContentOffset = sizeof(Elf64_Ehdr) + kSectionCount * sizeof(Elf64_Shdr);
  const uint16_t machine = arch == unwind::Arch::kX86_64 ? EM_X86_64 : EM_AARCH64;
  std::string image;
  append_bytes(image, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                 .e_type = ET_DYN,
                                 .e_machine = machine,
                                 .e_version = EV_CURRENT,
                                 .e_shoff = sizeof(Elf64_Ehdr),
                                 .e_ehsize = sizeof(Elf64_Ehdr),
                                 .e_shentsize = sizeof(Elf64_Shdr),
                                 .e_shnum = kSectionCount,
                                 .e_shstrndx = kNameTable});
  append_bytes(image, Elf64_Shdr{});
  append_bytes(image, Elf64_Shdr{.sh_name = 1,
                                 .sh_type = SHT_PROGBITS,
                                 .sh_flags = SHF_ALLOC,
                                 .sh_addr = kAddress,
                                 .sh_offset = kContentOffset,
                                 .sh_size = eh_frame.size()});
  append_bytes(
      image,
      Elf64_Shdr{.sh_type = SHT_STRTAB, .sh_offset = kContentOffset + eh_frame.size(), .sh_size = kNames.size()});
  image += eh_frame;
  image += kNames;
  return image;
}

// The record describes one function, at an address that depends on a layout which JITs do not agree on.
std::optional<unwind::Rule> rule_from_record(std::string_view eh_frame, unwind::Arch arch, uint64_t offset,
                                             ExpressionStore& store) {
  if (eh_frame.empty()) return std::nullopt;
  const auto file = ElfFile::from_memory(elf_with_eh_frame(eh_frame, arch), "");
  if (!file) return std::nullopt;  // the instructions are tried instead
  const auto function = FunctionBounds(**file).at_or_before(UINT64_MAX);
  if (!function) return std::nullopt;
  const ElfFile::Libdw libdw = (*file)->lock_libdw();
  return rule_from_cfi(libdw.eh_frame(), arch, function->start + offset, store);
}

unwind::Rule rule_from_code(const unwind::Code& code, unwind::Arch arch, uint64_t address, unwind::Query query) {
  if (code.bytes_at(address, 1).empty()) return {unwind::Rule::Kind::kMissingObject};
  return unwind::infer_rule(code, arch, address + query.after_call, query).value_or(unwind::Rule{});
}

}  // namespace

unwind::Rule rule_in_jit(const JitObject& jit, unwind::Arch arch, JitAddress where, unwind::Query query,
                         ExpressionStore& store) {
  const std::optional<JitObject::Dumped> dumped = jit.dumped_at(where.address, where.time);
  std::optional<unwind::Rule> rule;
  if (dumped && !query.stack_pointer_only)
    rule = rule_from_record(jit.read_dump(dumped->parts.eh_frame), arch, where.address - dumped->address, store);
  if (!rule && dumped && dumped->parts.code.size > 0)
    rule = rule_from_code(DumpedCode(dumped->address, jit.read_dump(dumped->parts.code)), arch, where.address, query);
  if (!rule && jit.memory()) rule = rule_from_code(RunningCode(*jit.memory()), arch, where.address, query);
  if (!rule) rule = {unwind::Rule::Kind::kMissingObject};
  rule->generated = true;
  return *rule;
}

}  // namespace sonde::symbols
