#include "sonde/unwind/unwinder.h"

#include <map>

#include "test_support.h"

namespace sonde::unwind {
namespace {

using perfdata::StackEnd;
using Addresses = std::vector<uint64_t>;

constexpr uint8_t kRbx = 3, kRbp = 6, kRsp = 7;
constexpr uint64_t kStack = 0x7000;

Rule by_register(uint8_t number) {
  Rule rule = frameless_rule(Arch::kX86_64, Rule::Kind::kCfi, 8);
  rule.cfa.base = number;
  return rule;
}

Rule saving(Rule rule, size_t preserved_index) {
  rule.saved[preserved_index] = -16;
  return rule;
}

// Each hundred addresses have one rule.
struct Unwinder : ::testing::Test, RuleSource {
  const Rule& rule_at(uint64_t address, Query query) override {
    const auto known = rules.find(address & ~uint64_t{0xff});
    last = known == rules.end() ? Rule{Rule::Kind::kNotCode} : known->second;
    if (query.stack_pointer_only) last = {};
    return last;
  }

  StackEnd unwind(uint64_t pc, uint64_t frame_pointer, const Addresses& stack, const Addresses& kernel_walk = {}) {
    Input input{Arch::kX86_64, {pc}, perfdata::Words::of(stack).bytes, perfdata::Words::of(kernel_walk), address_mask};
    input.registers.set(kRbp, frame_pointer);
    input.registers.set(kRsp, kStack);
    input.frames_done = frames_done;
    found.clear();
    return unwind_stack(input, *this, found);
  }

  size_t frames_done = 0;
  std::map<uint64_t, Rule> rules{
      {0x100, by_register(kRsp)},                              // has pushed one word
      {0x200, saving(by_register(kRbp), kFramePointerIndex)},  // keeps a frame pointer
      {0x300, {.kind = Rule::Kind::kNoRule, .generated = true}},
      {0x400, {Rule::Kind::kRoot}},
      {0x500, {Rule::Kind::kNoRule}},
      {0x600, frameless_rule(Arch::kX86_64, Rule::Kind::kInferred, 0)},
      {0x700, {.kind = Rule::Kind::kRoot, .follows_call = Rule::Answer::kNo}},
  };
  uint64_t address_mask = UINT64_MAX;
  Rule last;
  Addresses found;
};

TEST_F(Unwinder, PassesThroughGeneratedCodeByItsFramePointer) {
  EXPECT_EQ(unwind(0x110, kStack + 24, {0, 0x311, 0, 0, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x110, 0x310, 0x410}));
}

TEST_F(Unwinder, DoesNotCallAStackWholeWhereAFramePointerMayHaveSkippedACaller) {
  EXPECT_EQ(unwind(0x510, kStack + 8, {0x221, 0, 0x411}), StackEnd::kNoRule);
  EXPECT_EQ(found, (Addresses{0x510, 0x410}));
}

TEST_F(Unwinder, GoesOnFromAnothersReturnAddressOnlyWhereACallPrecedesIt) {
  frames_done = 5;
  EXPECT_EQ(unwind(0x111, 0, {0, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x110, 0x410}));
  EXPECT_EQ(unwind(0x711, 0, {}), StackEnd::kBadAddress);
  EXPECT_EQ(found, Addresses{});
  frames_done = kDeepestStack - 1;
  EXPECT_EQ(unwind(0x111, 0, {0, 0x411}), StackEnd::kTooDeep);
}

TEST_F(Unwinder, AcceptsAGuessOnlyWhereACallPrecedesIt) {
  EXPECT_EQ(unwind(0x610, 0, {0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x610, 0x410}));
  EXPECT_EQ(unwind(0x610, 0, {0x711}), StackEnd::kNoRule);
  EXPECT_EQ(found, Addresses{0x610});
}

TEST_F(Unwinder, GoesOnPastTheWindowWithTheKernelsWalk) {
  EXPECT_EQ(unwind(0x210, kStack, {kStack + 0x100, 0x221}, {0x210, 0x221, 0x231, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x210, 0x220, 0x230, 0x410}));
}

TEST_F(Unwinder, TakesTheKernelsWalkWhereTheRulesLeadOutsideAllCode) {
  constexpr uint64_t kOtherStack = uint64_t{1} << 40;
  EXPECT_EQ(unwind(0x110, kOtherStack, {0, 0x9999}, {0x110, 0x221, 0x411}), StackEnd::kBadAddress);
  EXPECT_EQ(found, (Addresses{0x110, 0x220, 0x410}));
}

TEST_F(Unwinder, CarriesPreservedRegistersToTheFrameThatNeedsThem) {
  constexpr size_t kRbxIndex = 1;
  rules[0x800] = saving(by_register(kRsp), kRbxIndex);
  rules[0x900] = by_register(kRbx);
  EXPECT_EQ(unwind(0x810, 0, {kStack + 48, 0x111, 0, 0x911, 0, 0, 0, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x810, 0x110, 0x910, 0x410}));
}

TEST_F(Unwinder, LeavesASignalFrameAtTheInterruptedInstruction) {
  constexpr size_t kSavedStackPointer = 20, kSavedPc = 21;
  rules[0x800] = {.kind = Rule::Kind::kSignalFrame, .interrupts = true};
  Addresses stack(kSavedPc + 3);
  stack[kSavedStackPointer] = kStack + 8 * (kSavedPc + 1);
  stack[kSavedPc] = 0x100;  // one byte less would be no code
  stack.back() = 0x411;
  EXPECT_EQ(unwind(0x810, 0, stack), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x810, 0x100, 0x410}));
}

TEST_F(Unwinder, CountsTheRootOfAFiberAsWhole) {
  rules[0x800] = {Rule::Kind::kFiberRoot};
  EXPECT_EQ(unwind(0x110, 0, {0, 0x820}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x110, 0x820}));
  EXPECT_EQ(unwind(0x110, 0, {0, 0}), StackEnd::kRoot);
}

TEST_F(Unwinder, TakesTheSignatureOffAReturnAddress) {
  address_mask = (uint64_t{1} << 39) - 1;
  EXPECT_EQ(unwind(0x110, 0, {0, uint64_t{0x55} << 40 | 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x110, 0x410}));
}

TEST_F(Unwinder, SaysWhyAStackEnds) {
  EXPECT_EQ(unwind(0x110, 0, {0, 0x111}), StackEnd::kWindow);
  EXPECT_EQ(unwind(0x310, 0, {0, 0}), StackEnd::kGeneratedCode);
  EXPECT_EQ(unwind(0x510, 0, {0, 0}), StackEnd::kNoRule);
  EXPECT_EQ(unwind(0x110, 0, {0, 0x999}), StackEnd::kBadAddress);
  EXPECT_EQ(found, Addresses{0x110});
  EXPECT_EQ(unwind(0x110, 0, Addresses(4000, 0x111)), StackEnd::kTooDeep);
}

}  // namespace
}  // namespace sonde::unwind
