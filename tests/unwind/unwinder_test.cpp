#include "sonde/unwind/unwinder.h"

#include "test_support.h"

namespace sonde::unwind {
namespace {

using perfdata::StackEnd;
using Addresses = std::vector<uint64_t>;

constexpr uint8_t kRbp = 6, kRsp = 7;
constexpr uint64_t kStack = 0x7000;

// Code at 0x1.. has pushed one word, at 0x2.. keeps a frame pointer, at 0x3.. is generated, and at 0x4.. is the root.
struct Unwinder : ::testing::Test, RuleSource {
  const Rule& rule_at(uint64_t address) override {
    constexpr Recipe kAboveFrame{Recipe::Kind::kStoredAt, Recipe::kCfa, -8},
        kSaved{Recipe::Kind::kStoredAt, Recipe::kCfa, -16};
    static constexpr Rule kRules[] = {{Rule::Kind::kNotCode},
                                      {Rule::Kind::kCfi, 0, {Recipe::Kind::kValue, kRsp, 16}, kAboveFrame},
                                      {Rule::Kind::kCfi, 0, {Recipe::Kind::kValue, kRbp, 16}, kAboveFrame, kSaved},
                                      {Rule::Kind::kNoRule},
                                      {Rule::Kind::kCfi, 0, {}, {Recipe::Kind::kUndefined}}};
    return kRules[address < 0x500 ? address >> 8 : 0];
  }

  StackEnd unwind(uint64_t pc, uint64_t frame_pointer, const Addresses& stack, const Addresses& kernel_walk = {}) {
    const auto bytes = [](const Addresses& words) {
      return std::string_view(reinterpret_cast<const char*>(words.data()), words.size() * 8);
    };
    Registers registers{pc, 1 << kRbp | 1 << kRsp};
    registers.values[kRbp] = frame_pointer;
    registers.values[kRsp] = kStack;
    found.clear();
    return unwind_stack({Arch::kX86_64, registers, bytes(stack), {bytes(kernel_walk)}}, *this, found);
  }

  Addresses found;
};

TEST_F(Unwinder, PassesThroughGeneratedCodeByItsFramePointer) {
  EXPECT_EQ(unwind(0x110, kStack + 24, {0, 0x311, 0, 0, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x110, 0x310, 0x410}));
}

TEST_F(Unwinder, GoesOnPastTheWindowWithTheKernelsWalk) {
  EXPECT_EQ(unwind(0x210, kStack, {kStack + 0x100, 0x221}, {0x210, 0x221, 0x231, 0x411}), StackEnd::kRoot);
  EXPECT_EQ(found, (Addresses{0x210, 0x220, 0x230, 0x410}));
}

TEST_F(Unwinder, SaysWhyAStackEnds) {
  EXPECT_EQ(unwind(0x110, 0, {0, 0x111}), StackEnd::kWindow);
  EXPECT_EQ(unwind(0x310, 0, {0, 0}), StackEnd::kNoRule);
  EXPECT_EQ(unwind(0x110, 0, {0, 0x999}), StackEnd::kBadAddress);
  EXPECT_EQ(found, Addresses{0x110});
  EXPECT_EQ(unwind(0x110, 0, Addresses(4000, 0x111)), StackEnd::kDepthLimit);
}

}  // namespace
}  // namespace sonde::unwind
