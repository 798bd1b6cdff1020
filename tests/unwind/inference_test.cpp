#include "sonde/unwind/inference.h"

#include "plain_code.h"
#include "sonde/base/bytes.h"
#include "test_support.h"

namespace sonde::unwind {
namespace {

using namespace std::string_view_literals;
using testing::PlainCode;

// "r7+16", or "[r7+16]+8" for a frame address that is loaded.
std::string frame_at(const PlainCode& code, uint64_t pc, Query query = {}, Arch arch = Arch::kX86_64) {
  const std::optional<Rule> rule = infer_rule(code, arch, pc, query);
  if (!rule) return "unknown";
  if (rule->kind == Rule::Kind::kRoot) return "root";
  const std::string place = fmt::format("r{}{:+}", rule->cfa.base, rule->cfa.offset);
  return rule->cfa.kind == Recipe::Kind::kStoredAt ? fmt::format("[{}]{:+}", place, rule->cfa_addend) : place;
}

PlainCode arm_code(std::initializer_list<uint32_t> words) {
  std::string bytes;
  for (const uint32_t word : words) append_bytes(bytes, word);
  return PlainCode(bytes);
}

TEST(Inference, FollowsPushesAtEveryInstruction) {
  // push %rbx; push %rbp; sub $32,%rsp; 1: dec %rdi; jnz 1b; add $32,%rsp; pop %rbp; pop %rbx; ret
  const PlainCode code("\x53\x55\x48\x83\xec\x20\x48\xff\xcf\x75\xfb\x48\x83\xc4\x20\x5d\x5b\xc3");
  const std::pair<uint64_t, const char*> frames[] = {{0, "r7+8"},   {1, "r7+16"},  {2, "r7+24"},
                                                     {6, "r7+56"},  {9, "r7+56"},  {11, "r7+56"},
                                                     {15, "r7+24"}, {16, "r7+16"}, {17, "r7+8"}};
  for (const auto& [pc, frame] : frames) EXPECT_EQ(frame_at(code, pc), frame) << pc;
  const Rule in_loop = infer_rule(code, Arch::kX86_64, 6, {}).value();
  EXPECT_EQ(in_loop.saved[kFramePointerIndex], -24);
  EXPECT_EQ(in_loop.saved[1], -16);
  EXPECT_EQ(in_loop.saved[2], Rule::kUnchanged);
}

TEST(Inference, FindsAnOldStackPointerInARegisterOrOnTheStack) {
  EXPECT_EQ(frame_at(PlainCode("\x90\x4c\x89\xe4\x41\x5c\xc3"), 0), "r12+16");  // nop; mov %r12,%rsp; pop %r12; ret
  EXPECT_EQ(frame_at(PlainCode("\x48\x8b\x64\x24\x40\xc3"), 0), "[r7+64]+8");   // mov 64(%rsp),%rsp; ret
}

TEST(Inference, NeedsTheEntryOfCodeThatNeverReturns) {
  PlainCode code("\x53\x50\x50\xeb\xfe");  // push %rbx; push %rax; push %rax; 1: jmp 1b
  EXPECT_EQ(frame_at(code, 3), "unknown");
  code.function = {0, code.bytes.size()};
  EXPECT_EQ(frame_at(code, 3), "r7+32");
}

TEST(Inference, DoesNotRunOnFromACallIntoTheNextFunction) {
  PlainCode code("\x50\xe8\0\1\0\0\x53\x5b\xc3"sv);  // push %rax; call abort. Then: push %rbx; pop %rbx; ret
  EXPECT_EQ(frame_at(code, 6, {.after_call = true}), "unknown");
  code.function = {0, 6};
  EXPECT_EQ(frame_at(code, 6, {.after_call = true}), "r7+16");
}

TEST(Inference, SizesAFrameWithoutItsFramePointer) {
  PlainCode code(
      "\x55\x48\x89\xe5\x48\x83\xec\x10\xff\xd0\xc9\xc3");  // with 16 bytes of locals: call *%rax; leave; ret
  code.function = {0, code.bytes.size()};
  EXPECT_EQ(frame_at(code, 10, {.after_call = true}), "r6+16");
  EXPECT_EQ(frame_at(code, 10, {.after_call = true, .stack_pointer_only = true}), "r7+32");
}

TEST(Inference, KnowsTheFirstFrameOfAThread) {
  PlainCode code("\x31\xed\x5f\xff\xd0\xf4");  // xor %ebp,%ebp; pop %rdi; call *%rax; hlt
  code.function = {0, code.bytes.size()};
  EXPECT_EQ(frame_at(code, 5, {.after_call = true}), "root");
}

TEST(Inference, FindsTheLinkRegisterOnAArch64) {
  // stp x29, x30, [sp, #-32]!; blr x0; ldp x29, x30, [sp], #32; ret
  const PlainCode code = arm_code({0xa9be7bfd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0});
  EXPECT_EQ(frame_at(code, 8, {}, Arch::kAArch64), "r31+32");
  EXPECT_EQ(infer_rule(code, Arch::kAArch64, 8, {}).value().return_address,
            (Recipe{Recipe::Kind::kStoredAt, Recipe::kCfa, -24}));
  EXPECT_EQ(infer_rule(code, Arch::kAArch64, 12, {}).value().return_address, (Recipe{Recipe::Kind::kValue, 30, 0}));
  EXPECT_EQ(call_before(code, Arch::kAArch64, 8).exists, Rule::Answer::kYes);
  EXPECT_EQ(call_before(code, Arch::kAArch64, 4).exists, Rule::Answer::kNo);
}

TEST(Inference, SeesTheCallBeforeAReturnAddress) {
  const PlainCode code("\xe8\x10\0\0\0\x41\xff\x54\x24\x08\x48\x89\xe5"sv);  // call +16; call *8(%r12); mov %rsp,%rbp
  EXPECT_EQ(call_before(code, Arch::kX86_64, 5).target, 21U);
  EXPECT_EQ(call_before(code, Arch::kX86_64, 10).exists, Rule::Answer::kYes);
  EXPECT_EQ(call_before(code, Arch::kX86_64, 13).exists, Rule::Answer::kNo);
  EXPECT_EQ(call_before(code, Arch::kX86_64, 99).exists, Rule::Answer::kUnknown);
}

TEST(Inference, KnowsASignalTrampolineByItsSystemCall) {
  EXPECT_TRUE(is_signal_return(PlainCode("\xb8\x0f\0\0\0\x0f\x05"sv), Arch::kX86_64, 0, true));
  EXPECT_FALSE(is_signal_return(PlainCode("\xb8\x0e\0\0\0\x0f\x05"sv), Arch::kX86_64, 0, true));
  EXPECT_TRUE(is_signal_return(arm_code({0xd2801168, 0xd4000001}), Arch::kAArch64, 4, false));
}

}  // namespace
}  // namespace sonde::unwind
