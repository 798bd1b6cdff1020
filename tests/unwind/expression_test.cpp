#include "sonde/unwind/expression.h"

#include <dwarf.h>

#include "test_support.h"

namespace sonde::unwind {
namespace {

Evaluation evaluated(Expression expression) {
  constexpr uint64_t kJumpSize = 3;
  for (size_t index = 0; index < expression.size(); ++index) expression[index].position = index * kJumpSize;
  const std::vector<uint64_t> words{0x1122334455667788, 42};
  Registers registers{.pc = 0x40102b};
  registers.set(register_numbers(Arch::kX86_64).stack_pointer, 0x7000);
  return evaluate(expression, {Arch::kX86_64, registers, {0x7000, perfdata::Words::of(words).bytes}, 0x7100});
}

TEST(DwarfExpression, GivesTheFrameOfAPltStubAsLinkersDescribeIt) {
  const Expression stub{{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15}, {DW_OP_and}, {DW_OP_lit11},
                        {DW_OP_ge},       {DW_OP_lit3},   {DW_OP_shl},   {DW_OP_plus}};
  EXPECT_EQ(evaluated(stub).value, 0x7010U);
}

TEST(DwarfExpression, ReadsTheStackCopyAndNothingElse) {
  EXPECT_EQ(evaluated({{DW_OP_breg7, 8}, {DW_OP_deref}, {DW_OP_plus_uconst, 8}}).value, 50U);
  EXPECT_EQ(evaluated({{DW_OP_breg7}, {DW_OP_deref_size, 2}}).value, 0x7788U);
  const Evaluation outside = evaluated({{DW_OP_call_frame_cfa}, {DW_OP_deref}});
  EXPECT_FALSE(outside.value);
  EXPECT_EQ(outside.unreadable, 0x7100U);
}

TEST(DwarfExpression, HasEveryBinaryOperator) {
  const std::pair<uint8_t, int64_t> results[] = {
      {DW_OP_plus, -10}, {DW_OP_minus, -14}, {DW_OP_mul, -24}, {DW_OP_div, -6},  {DW_OP_mod, 0},
      {DW_OP_and, 0},    {DW_OP_or, -10},    {DW_OP_xor, -10}, {DW_OP_shl, -48}, {DW_OP_shr, 0x3ffffffffffffffd},
      {DW_OP_shra, -3},  {DW_OP_eq, 0},      {DW_OP_ne, 1},    {DW_OP_lt, 1},    {DW_OP_le, 1},
      {DW_OP_gt, 0},     {DW_OP_ge, 0}};
  for (const auto& [code, result] : results)
    EXPECT_EQ(evaluated({{DW_OP_lit12}, {DW_OP_neg}, {DW_OP_lit2}, {code}}).value, static_cast<uint64_t>(result))
        << +code;
}

TEST(DwarfExpression, RearrangesItsStackAndBranches) {
  EXPECT_EQ(evaluated({{DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}, {DW_OP_pick, 2}}).value, 3U);
  EXPECT_EQ(evaluated({{DW_OP_lit1}, {DW_OP_lit5}, {DW_OP_swap}, {DW_OP_minus}}).value, 4U);
  EXPECT_EQ(evaluated({{DW_OP_lit7}, {DW_OP_lit1}, {DW_OP_bra, 3}, {DW_OP_lit9}}).value, 7U);
  EXPECT_EQ(evaluated({{DW_OP_lit7}, {DW_OP_lit0}, {DW_OP_bra, 3}, {DW_OP_lit9}}).value, 9U);
}

TEST(DwarfExpression, HasNoValueWhereItIsUnsound) {
  EXPECT_FALSE(evaluated({{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}}).value);
  EXPECT_FALSE(evaluated({{DW_OP_plus}}).value);
  EXPECT_FALSE(evaluated({{DW_OP_breg3}}).value);
  EXPECT_FALSE(evaluated({{DW_OP_lit1}, {DW_OP_skip, static_cast<uint64_t>(-3)}}).value);
}

}  // namespace
}  // namespace sonde::unwind
