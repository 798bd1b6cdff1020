#include "sonde/annotate/disassembler.h"

#include <elf.h>

#include "test_support.h"

namespace sonde::annotate {
namespace {

using namespace std::string_view_literals;
using testing::must;

TEST(Disassembler, StaysInStepAfterVectorInstructionsThatCapstoneLacks) {
  // As GNU as encodes them.
  for (const std::string_view vector : {
           "\xc5\xfb\x93\xc0"sv,                          // kmovd %k0,%eax
           "\x62\xf3\x7d\x20\x3f\x07\x00"sv,              // vpcmpeqb (%rdi),%ymm16,%k0
           "\x62\xf3\x75\x20\x3e\x4c\x17\x01\x04"sv,      // vpcmpnequb 0x20(%rdi,%rdx),%ymm17,%k1
           "\x62\xf2\x76\x20\x26\x0d\x10\x00\x00\x00"sv,  // vptestnmb 0x10(%rip),%ymm17,%k1
           "\xc5\xf8\x77"sv,                              // vzeroupper
       }) {
    const std::string code = std::string(vector) + '\xc3';
    const auto instructions = must(disassemble(EM_X86_64, code, 0x1000, true));
    ASSERT_EQ(instructions.size(), 2);
    EXPECT_EQ(instructions[0].bytes, vector);
    EXPECT_EQ(instructions[1].mnemonic, "ret");
  }
}

TEST(Disassembler, GivesTargetsOfDirectBranchesOnly) {
  const auto x86 = must(disassemble(EM_X86_64, "\x75\xfe\xff\xe0\xff\x24\x25\x00\x20\x00\x00"sv, 0x1000, false));
  EXPECT_EQ(x86.at(0).target, 0x1000);
  EXPECT_EQ(x86.at(1).target, std::nullopt);
  EXPECT_EQ(x86.at(2).target, std::nullopt);
  const auto arm = must(disassemble(EM_AARCH64, "\x40\x00\x18\x36"sv, 0x1000, false));  // tbz w0, #3, .+8
  EXPECT_EQ(arm.at(0).target, 0x1008);
  EXPECT_EQ(arm.at(0).operands, "w0, #3, ");
}

TEST(Disassembler, NamesTheMachinesThatItKnows) {
  EXPECT_TRUE(testing::contains(testing::failure(disassemble(EM_RISCV, "1234", 0, false)), "x86 and AArch64"));
}

}  // namespace
}  // namespace sonde::annotate
