#include <gtest/gtest.h>

#include "../../lib/runtimes/python/interleave.h"
#include "../../lib/runtimes/python/lines.h"
#include "../../lib/runtimes/python/sleeper.h"
#include "made_python.h"

namespace sonde::runtimes::python {
namespace {

using Texts = std::vector<std::string>;

struct Pythons : ::testing::TestWithParam<unsigned> {
  static constexpr uint64_t kOnFirstStack = 0x7fff0000;

  Texts frames(const std::vector<size_t>& loops, bool is_whole = true, uint64_t stack_pointer = kOnFirstStack) {
    const std::string seen = read_sleeping_thread(made, made.layout, {1, stack_pointer, made.runtime}, codes);
    interleave(seen, {loops, 20, is_whole, has_greenlets}, codes, edits);
    return texts.of(edits, host.functions);
  }
  // `outer` calls C, which calls `inner`.
  void add_callback() {
    made.add_thread(0x1000, made.frame(made.code("inner", 7), made.frame(made.code("outer", 3), 0, true), true));
  }

  testing::MadePython made{GetParam()};
  Host host;
  Codes codes{host};
  Edits edits;
  testing::EditTexts texts;
  bool has_greenlets = false;
};

INSTANTIATE_TEST_SUITE_P(Every, Pythons, ::testing::Values(9, 10, 11, 12, 13));

TEST_P(Pythons, FramesGoWithTheCallsOfTheLoopThatRunThem) {
  const uint64_t outer = made.frame(made.code("outer", 3), 0, true);
  const uint64_t middle = made.frame(made.code("middle", 5), outer, false);
  made.add_thread(0x1000, made.frame(made.code("inner", 7), middle, true));
  if (made.layout.entries == kEveryFrameIsEntry)
    EXPECT_EQ(frames({4, 8, 12}), (Texts{"4+inner app.py:7", "8+middle app.py:5", "12+outer app.py:3"}));
  else
    EXPECT_EQ(frames({4, 8}), (Texts{"4+inner app.py:7", "8+middle app.py:5", "8+outer app.py:3"}));
}

TEST_P(Pythons, ACallThatHasJustBegunGetsNone) {
  add_callback();
  EXPECT_EQ(frames({0, 4, 8}), (Texts{"4+inner app.py:7", "8+outer app.py:3"}));
  has_greenlets = true;
  EXPECT_EQ(frames({0, 4, 8}), (Texts{"0+inner app.py:7", "4+outer app.py:3"}));
}

TEST_P(Pythons, FramesGoOnPastANativeStackThatWasCut) {
  add_callback();
  EXPECT_EQ(frames({4}, false), (Texts{"4+inner app.py:7", "20+outer app.py:3"}));
}

TEST_P(Pythons, ASleeperIsFoundByItsStack) {
  made.add_thread(0x1000, made.frame(made.code("first", 1), 0, true));
  made.add_thread(0x500000, made.frame(made.code("second", 2), 0, true));
  made.add_thread(0x900000, made.frame(made.code("third", 3), 0, true));
  EXPECT_EQ(frames({0}), Texts{"0+first app.py:1"});
  EXPECT_EQ(frames({0}, true, 0x4ff000), Texts{"0+second app.py:2"});
  EXPECT_EQ(frames({0}, true, 0x8ff000), Texts{"0+third app.py:3"});
}

TEST_P(Pythons, NamesOfAnyWidthBecomeUtf8AndAModuleHasItsFile) {
  const uint64_t module = made.frame(made.code(made.string<char>("<module>"), "/lib/json/__init__.py", 1), 0, true);
  const uint64_t wide = made.frame(made.code(made.string<char16_t>(u"λ\xdc80"), "app.py", 2), module, true);
  made.add_thread(0x1000, made.frame(made.code(made.string<char32_t>(U"𝔣"), "app.py", 3), wide, true));
  EXPECT_EQ(frames({3, 4, 5}),
            (Texts{"3+𝔣 app.py:3", "4+λ\ufffd app.py:2", "5+<module> (json) /lib/json/__init__.py:1"}));
}

TEST_P(Pythons, AFrameWhoseCodeIsSomethingElseGivesNoFramesAtAll) {
  made.add_thread(0x1000, made.frame(made.code("inner", 7), made.frame(made.string<char>("text"), 0, true), true));
  EXPECT_EQ(frames({4, 8}), Texts{});
}

TEST_P(Pythons, FramesInACircleEndAtTheLimit) {
  const uint64_t frame = made.frame(made.code("again", 1), 0, false);
  made.put(frame + made.layout.previous_frame, frame);
  made.add_thread(0x1000, frame);
  EXPECT_EQ(frames({0}).size(), kMostPythonFrames);
}

TEST(PythonSleepers, AreSearchedFromTheirStackPointerToTheEndOfTheirStack) {
  using testing::MadeMemory;
  MadeMemory memory;
  const uint64_t slot = MadeMemory::kStart + 0x2010;
  memory.put(slot, 77);
  const auto is_loop = [](uint64_t word) { return word == 77; };
  EXPECT_TRUE(has_on_stack(memory, MadeMemory::kStart + 8, is_loop));
  EXPECT_FALSE(has_on_stack(memory, slot + 8, is_loop));
}

TEST(PythonCodes, OneThatWasNotDescribedSaysSo) {
  Host host;
  Codes codes(host);
  EXPECT_EQ(codes.name({.code = 1}).value().function, unread_frames(host.functions));
}

// What each version's compiler gives for this, and its own answers for the calls:
//   def f():           line 1
//       a()
//       ...            200 empty lines
//       b(             line 203
//           c())
TEST(PythonLines, FollowEachVersionsTable) {
  struct Case {
    unsigned version;
    std::string_view table;
    int32_t at_a, at_b, at_c;
  };
  const Case cases[] = {
      {9, {"\x00\x01\x06\x7f\x00\x4a\x02\x01\x04\xff", 10}, 2, 12, 10},
      {10, {"\x06\x01\x00\x7f\x02\x4a\x04\x01\x08\xff", 10}, 1, 6, 5},
      {11,
       {"\x80\x00\xdd\x04\x05\x81\x43\x84\x43\x80\x43\xf5\x52\x06\x00\x05\x06\xdd\x08\x09\x89\x03\x8c\x03\xf1\x03\x01"
        "\x05\x0d\xf4\x00\x01\x05\x0d\xf0\x00\x01\x05\x0d\xf0\x00\x01\x05\x0d\xf0\x00\x01\x05\x0d",
        49},
       18,
       72,
       58},
      {13,
       {"\x80\x00\xdc\x04\x05\x84\x43\xf4\x52\x06\x00\x05\x06\xdc\x08\x09\x8b\x03\xf5\x03\x01\x05\x0d", 23},
       12,
       50,
       42},
  };
  for (const auto& [version, table, at_a, at_b, at_c] : cases) {
    EXPECT_EQ(line_at(version, table, 1, at_a), 2U) << version;
    EXPECT_EQ(line_at(version, table, 1, at_b), 203U) << version;
    EXPECT_EQ(line_at(version, table, 1, at_c), 204U) << version;
    EXPECT_EQ(line_at(version, table, 1, -2), 1U) << version;
  }
}

}  // namespace
}  // namespace sonde::runtimes::python
