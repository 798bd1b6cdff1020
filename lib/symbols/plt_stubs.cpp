#include "plt_stubs.h"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

// Takes the instruction off `code` if it comes next, and gives its operand.
std::optional<int32_t> take_x86_instruction(std::string_view& code, std::string_view opcode) {
  if (!code.starts_with(opcode) || code.size() < opcode.size() + sizeof(int32_t)) return std::nullopt;
  const auto operand = load<int32_t>(code.data() + opcode.size());
  code.remove_prefix(opcode.size() + sizeof(int32_t));
  return operand;
}

// Its size is the most that such a stub takes.
std::optional<PltStub> x86_stub_at(uint64_t address, const std::string_view start) {
  constexpr std::string_view kEndbr = "\xf3\x0f\x1e\xfa", kBnd = "\xf2", kPush = "\x68", kJump = "\xe9";
  constexpr std::string_view kNumberToR11 = "\x41\xbb";    // mov $NUMBER, %r11d: mold's, in place of the push
  constexpr std::string_view kJumpBySlot = "\xff\x25";     // jmp *DISTANCE(%rip)
  constexpr std::string_view kSlotToR11 = "\x4c\x8b\x1d";  // mov DISTANCE(%rip), %r11: lld's, for a retpoline
  constexpr uint64_t kStubSize = 16, kRetpolineStubSize = 32;
  std::string_view code = start;
  const auto jump_through = [&](int32_t distance, uint64_t size) {
    const uint64_t next_instruction = address + (start.size() - code.size());
    return PltStub{address, size, PltStub::Kind::kJump, next_instruction + distance};
  };
  if (const auto distance = take_x86_instruction(code, kSlotToR11)) return jump_through(*distance, kRetpolineStubSize);

  const bool is_branch_target = code.starts_with(kEndbr);
  if (is_branch_target) code.remove_prefix(kEndbr.size());
  const std::optional<int32_t> number = is_branch_target ? take_x86_instruction(code, kPush) : std::nullopt;
  take_x86_instruction(code, kNumberToR11);
  if (code.starts_with(kBnd)) code.remove_prefix(kBnd.size());
  if (number && code.starts_with(kJump))
    return PltStub{address, kStubSize, PltStub::Kind::kLazy, static_cast<uint32_t>(*number)};
  if (const auto distance = take_x86_instruction(code, kJumpBySlot)) return jump_through(*distance, kStubSize);
  return std::nullopt;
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

std::optional<PltStub> arm_stub_at(uint64_t address, std::string_view code) {
  constexpr std::string_view kBranchTarget = "\x5f\x24\x03\xd5";  // bti c
  constexpr uint64_t kProtectedStubSize = 24;
  const size_t skipped = code.starts_with(kBranchTarget) ? kBranchTarget.size() : 0;
  const std::optional<uint64_t> slot = slot_of_arm_stub(address + skipped, code.substr(skipped));
  if (!slot) return std::nullopt;
  return PltStub{address, kProtectedStubSize, PltStub::Kind::kJump, *slot};
}

}  // namespace

std::vector<PltStub> find_plt_stubs(uint16_t machine, uint64_t start, std::string_view code) {
  constexpr size_t kStubAlignment = 8;
  std::vector<PltStub> stubs;
  if (machine != EM_X86_64 && machine != EM_AARCH64) return stubs;
  const auto stub_at = machine == EM_X86_64 ? x86_stub_at : arm_stub_at;
  for (size_t at = 0; at < code.size(); at += kStubAlignment) {
    std::optional<PltStub> stub = stub_at(start + at, code.substr(at));
    if (!stub) continue;
    stub->size = std::min<uint64_t>(stub->size, code.size() - at);
    if (!stubs.empty()) stubs.back().size = std::min(stubs.back().size, stub->address - stubs.back().address);
    stubs.push_back(*stub);
  }
  return stubs;
}

}  // namespace sonde::symbols
