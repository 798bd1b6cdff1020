#include <gtest/gtest.h>

#include "../../lib/runtimes/hotspot/numbers.h"
#include "made_jvm.h"

namespace sonde::runtimes::hotspot {
namespace {

using testing::MadeJvm;
using testing::MadeJvmStack;
using Texts = std::vector<std::string>;

struct Jvm : ::testing::Test {
  // All but the last frame, which is call_stub's if the stack is whole.
  Texts frames(const unwind::Registers& registers, const MadeJvmStack& stack) {
    walker.begin_round();
    const std::vector<uint64_t> addresses = testing::walk(walker, registers, stack.copy());
    walker.name(addresses, edits);
    Texts found = texts.of(edits, functions);
    if (addresses.back() + 1 == jvm.call_stub_return) found.back() = "whole";
    return found;
  }

  MadeJvmStack in_compiled_body() const {
    MadeJvmStack stack(jvm);
    for (const uint64_t word : {stack.back_in_main, stack.mains_frame, kJunk, kJunk}) stack.push(word);
    return stack;
  }

  static constexpr uint64_t kJunk = 0xbad;
  MadeJvm jvm;
  FunctionTable functions;
  Walker walker{jvm, jvm.layout(), functions};
  Edits edits;
  testing::EditTexts texts;
};

TEST_F(Jvm, NamesInlinedCompiledAndInterpretedMethodsWithTheirLines) {
  const MadeJvmStack stack = in_compiled_body();
  EXPECT_EQ(frames(stack.at(jvm.compiled + MadeJvm::kBody, kJunk), stack),
            (Texts{"0+my.App.inner my/App.java:31", "0=my.App.outer my/App.java:20", "1=my.App.main my/App.java:11",
                   "whole"}));
}

TEST_F(Jvm, FindsTheCallerAtEveryInstructionOfAPrologueAndAnEpilogue) {
  const std::pair<uint64_t, size_t> offsets_and_words[] = {{0, 1}, {1, 2}, {11, 4}, {12, 4}, {16, 2}, {17, 1}};
  for (const auto& [offset, words] : offsets_and_words) {
    MadeJvmStack stack = in_compiled_body();
    stack.bytes.erase(0, (4 - words) * sizeof(uint64_t));
    const uint64_t frame_pointer = offset <= 1 || offset == 17 ? stack.mains_frame : kJunk;
    EXPECT_EQ(frames(stack.at(jvm.compiled + offset, frame_pointer), stack),
              (Texts{"0=my.App.outer my/App.java:20", "1=my.App.main my/App.java:11", "whole"}))
        << offset;
  }
}

TEST_F(Jvm, AStubWithNoFrameDoesNotSkipItsCallerByAnOuterFramePointer) {
  MadeJvmStack stack = in_compiled_body();
  stack.push(jvm.compiled + MadeJvm::kAfterCall);
  EXPECT_EQ(frames(stack.at(jvm.stub, stack.mains_frame), stack),
            (Texts{"0=vtable chunks [HotSpot]:0", "1+my.App.inner my/App.java:31", "1=my.App.outer my/App.java:20",
                   "2=my.App.main my/App.java:11", "whole"}));
  stack.bytes.replace(0, sizeof kJunk, bytes_of(kJunk));
  EXPECT_EQ(frames(stack.at(jvm.stub, stack.mains_frame), stack), Texts{"0=vtable chunks [HotSpot]:0"});
}

TEST_F(Jvm, FindsACompiledCallerAllTheWayIntoTheInterpreter) {
  const uint64_t back = jvm.compiled + MadeJvm::kAfterCall;
  const uint64_t callers_top = in_compiled_body().top();
  const std::vector<uint64_t> pushes{back, kJunk, callers_top, 0, jvm.inner};
  const std::pair<uint64_t, size_t> offsets_and_words[] = {{0, 1}, {1, 0}, {2, 1},  {3, 2},
                                                           {6, 2}, {8, 3}, {10, 4}, {11, 5}};
  for (const auto& [offset, words] : offsets_and_words) {
    MadeJvmStack stack = in_compiled_body();
    for (size_t index = 0; index < words; ++index) stack.push(pushes[index]);
    // Until it is set, the frame pointer is what the compiled code left there: that of an outer frame.
    unwind::Registers registers =
        stack.at(jvm.method_entry + offset, offset < 6 ? stack.mains_frame : callers_top - 16);
    registers.set(MadeJvmStack::kRax, back);
    registers.set(MadeJvmStack::kRbx, jvm.inner);
    registers.set(MadeJvmStack::kR13, offset < 10 ? callers_top : kJunk);
    EXPECT_EQ(frames(registers, stack),
              (Texts{"0=my.App.inner my/App.java:30", "1+my.App.inner my/App.java:31", "1=my.App.outer my/App.java:20",
                     "2=my.App.main my/App.java:11", "whole"}))
        << offset;
  }
}

TEST_F(Jvm, FindsACompiledCallerOnTheWayOutOfTheInterpreter) {
  const MadeJvmStack stack = in_compiled_body();
  unwind::Registers registers = stack.at(jvm.method_return + 7, stack.mains_frame);
  registers.set(MadeJvmStack::kRbx, stack.top());
  registers.set(MadeJvmStack::kR13, jvm.compiled + MadeJvm::kAfterCall);
  EXPECT_EQ(frames(registers, stack),
            (Texts{"0=Interpreter [HotSpot]:0", "1+my.App.inner my/App.java:31", "1=my.App.outer my/App.java:20",
                   "2=my.App.main my/App.java:11", "whole"}));
}

TEST_F(Jvm, ADiscardedFrameIsNamedByItsOriginalAddress) {
  MadeJvmStack stack(jvm);
  for (const uint64_t word :
       {stack.back_in_main, stack.mains_frame, jvm.compiled + MadeJvm::kAfterCall, kJunk, jvm.deoptimizer})
    stack.push(word);
  EXPECT_EQ(frames(stack.at(jvm.stub, kJunk), stack).at(1), "1+my.App.inner my/App.java:31");
}

TEST_F(Jvm, WhatWasReadOutlastsTheProcess) {
  const MadeJvmStack stack = in_compiled_body();
  const unwind::Registers registers = stack.at(jvm.compiled + MadeJvm::kBody, kJunk);
  const Texts alive = frames(registers, stack);
  jvm.is_gone = true;
  for (int round = 0; round < 20; ++round) EXPECT_EQ(frames(registers, stack), alive);
}

TEST_F(Jvm, AMethodThatTakesAnothersAddressGetsItsOwnName) {
  const MadeJvmStack stack(jvm);
  const unwind::Registers registers = stack.at(jvm.method_return, stack.mains_frame);
  EXPECT_EQ(frames(registers, stack), (Texts{"0=my.App.main my/App.java:11", "whole"}));
  jvm.put(jvm.main + 8, jvm.word(jvm.inner + 8));
  EXPECT_EQ(frames(registers, stack), (Texts{"0=my.App.inner my/App.java:30", "whole"}));
}

TEST_F(Jvm, CodeThatTakesAnothersPlaceGetsItsOwnNameInTheNextRound) {
  const MadeJvmStack stack = in_compiled_body();
  const unwind::Registers registers = stack.at(jvm.compiled + MadeJvm::kBody, kJunk);
  EXPECT_EQ(frames(registers, stack).at(1), "0=my.App.outer my/App.java:20");
  jvm.recompile_as(jvm.main);
  EXPECT_EQ(frames(registers, stack).at(1), "0=my.App.main my/App.java:10");
}

TEST(JvmLayout, NamesWhatItsTablesLack) {
  const MadeJvm jvm;
  Tables tables = read_tables(jvm, jvm.exports);
  tables.erase("CodeBlob::_frame_size");
  EXPECT_EQ(Layout::from(tables).error().message, "its tables lack CodeBlob::_frame_size");
}

TEST(JvmNumbers, HaveNoZeroBytesInLaterVersions) {
  NumberStream of_17({"\0\xbf\xc0\0\xff\xc0\1\3", 8}, 17);
  for (const uint32_t expected : {0, 191, 192, 255 + 192 * 64 + 4096}) EXPECT_EQ(of_17.number(), expected);
  EXPECT_EQ(of_17.difference(), static_cast<uint32_t>(-2));
  NumberStream of_21("\1\xbf\xc0\1\xc0\2", 21);
  for (const uint32_t expected : {0, 190, 191, 191 + 64}) EXPECT_EQ(of_21.number(), expected);
}

}  // namespace
}  // namespace sonde::runtimes::hotspot
