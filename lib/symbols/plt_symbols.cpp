// Names for PLT stubs. A stub jumps through a slot of the global offset table, and a relocation says which function
// that slot is bound to. Decoding the jump works for every linker's layout, where counting entries would not.
#include <absl/container/flat_hash_map.h>

#include "elf_tables.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

constexpr size_t kPltStubSize = 16;

struct PltStub {
  uint64_t address, size, slot;
  std::string name;  // empty where no relocation names the slot
};

std::optional<uint64_t> slot_of_x86_stub(uint64_t address, std::string_view code) {
  constexpr std::string_view kIndirectJump = "\xff\x25";  // jmp *distance(%rip)
  constexpr size_t kJumpSize = kIndirectJump.size() + sizeof(int32_t);
  constexpr size_t kLongestPrefix = 5;  // endbr64 and bnd
  const size_t jump = code.find(kIndirectJump);
  if (jump > kLongestPrefix || jump + kJumpSize > code.size()) return std::nullopt;
  return address + jump + kJumpSize + load<int32_t>(code.data() + jump + kIndirectJump.size());
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]
std::optional<uint64_t> slot_of_arm_stub(uint64_t address, std::string_view code) {
  constexpr uint32_t kAdrpMask = 0x9f00001f, kAdrpX16 = 0x90000010;
  constexpr uint32_t kLdrMask = 0xffc003ff, kLdrX17FromX16 = 0xf9400211;
  constexpr uint64_t kAdrpPage = 4096;
  ByteReader instructions(code);
  const uint32_t adrp = instructions.u32();
  const uint32_t ldr = instructions.u32();
  if ((adrp & kAdrpMask) != kAdrpX16 || (ldr & kLdrMask) != kLdrX17FromX16) return std::nullopt;

  struct Field {
    unsigned first_bit, width;
    int64_t in(uint32_t instruction) const { return instruction >> first_bit & ((1U << width) - 1); }
  };
  constexpr Field kPagesLow{29, 2}, kPagesHigh{5, 19}, kWords{10, 12};
  constexpr int64_t kPagesRange = int64_t{1} << (kPagesHigh.width + kPagesLow.width);
  int64_t pages = kPagesHigh.in(adrp) << kPagesLow.width | kPagesLow.in(adrp);
  if (pages >= kPagesRange / 2) pages -= kPagesRange;  // it is signed
  return address - address % kAdrpPage + pages * kAdrpPage + kWords.in(ldr) * sizeof(uint64_t);
}

void find_x86_stubs(uint64_t start, std::string_view code, std::vector<PltStub>& stubs) {
  // Stubs that are bound at once can be half the size: a jump, and padding.
  constexpr std::string_view kTwoByteNop = "\x66\x90";
  constexpr size_t kShortStubSize = 8;
  const bool are_short = code.size() >= kShortStubSize && code.substr(0, kShortStubSize).ends_with(kTwoByteNop);
  const size_t size = are_short ? kShortStubSize : kPltStubSize;
  for (size_t at = 0; at < code.size(); at += size)
    if (const auto slot = slot_of_x86_stub(start + at, code.substr(at, size)))
      stubs.push_back({start + at, size, *slot});
}

// Branch protection makes these longer, so every instruction is tried.
void find_arm_stubs(uint64_t start, std::string_view code, std::vector<PltStub>& stubs) {
  for (size_t at = 0; at < code.size(); at += sizeof(uint32_t))
    if (const auto slot = slot_of_arm_stub(start + at, code.substr(at)))
      stubs.push_back({start + at, kPltStubSize, *slot});
}

std::vector<PltStub> find_stubs(const ElfFile& file) {
  std::vector<PltStub> stubs;
  for (const ElfFile::Section& section : file.sections()) {
    if (!section.name.starts_with(".plt") && section.name != ".iplt") continue;
    const std::string_view code = file.bytes_at(section.address, section.size);
    if (file.machine() == EM_X86_64) find_x86_stubs(section.address, code, stubs);
    if (file.machine() == EM_AARCH64) find_arm_stubs(section.address, code, stubs);
  }
  return stubs;
}

void name_stubs(const ElfFile& file, const SymbolIndex& index, std::vector<PltStub>& stubs) {
  absl::flat_hash_map<uint64_t, std::string> names;  // by slot
  for (const PltStub& stub : stubs) names.try_emplace(stub.slot);
  for (const ElfFile::Section& section : file.sections()) {
    if (section.type != SHT_RELA || section.link >= file.sections().size()) continue;
    const ElfSymbols table(file, file.sections()[section.link]);
    for_each_relocation(file, section, [&](const Relocation& relocation) {
      const uint32_t type = relocation.type;
      const bool by_resolver = type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE;
      const bool by_name = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT;
      if (!by_resolver && !by_name) return;
      const auto wanted = names.find(relocation.address);
      if (wanted == names.end()) return;
      if (by_name) {
        if (relocation.symbol < table.size()) wanted->second = table.name(table[relocation.symbol]);
      } else if (const Symbol* resolver = index.find(relocation.addend)) {
        wanted->second = resolver->name;
      } else {
        wanted->second = fmt::format("*ABS*+{:#x}", relocation.addend);
      }
    });
  }
  for (PltStub& stub : stubs)
    if (const std::string& name = names[stub.slot]; !name.empty()) stub.name = name + "@plt";
}

}  // namespace

void add_plt_symbols(const ElfFile& file, SymbolIndex& index) {
  const auto stubs = std::make_shared<std::vector<PltStub>>(find_stubs(file));
  if (stubs->empty()) return;
  name_stubs(file, index, *stubs);
  const auto read = [stubs](uint32_t number) {
    const PltStub& stub = (*stubs)[number];
    return Symbol{stub.address, stub.size, stub.name};
  };
  const SymbolIndex::SourceId source = index.add_source(read, /*stubs=*/true);
  for (size_t number = 0; number < stubs->size(); ++number)
    if (const PltStub& stub = (*stubs)[number]; !stub.name.empty()) index.add(stub.address, source, number);
}

}  // namespace sonde::symbols
