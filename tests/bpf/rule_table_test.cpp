#include "sonde/bpf/rule_table.h"

#include <vector>

#include "test_support.h"

namespace sonde::bpf {
namespace {

struct Rules : ::testing::Test {
  static constexpr FileKey kFile = 77;
  static constexpr FrameStep kSmall{FrameStep::Kind::kFromStackPointer, 24, -8, -16};
  static constexpr FrameStep kHuge{FrameStep::Kind::kFromFramePointer, FrameStep::kLargestFrame, -8, FrameStep::kLost};

  std::vector<uint64_t> memory = std::vector<uint64_t>(RuleTable::size_in_bytes() / sizeof(uint64_t));
  RuleTable table{memory.data()};
};

TEST_F(Rules, AStepHoldsOnlyForItsFileItsBytesAndItsKindOfAddress) {
  table.add(kFile, {.chunk_offset = 0x1000, .sampled = 0b0011, .call_ends = 0b0010}, kSmall);
  table.add(kFile, {.chunk_offset = 0x1000, .sampled = uint64_t{1} << 63}, kHuge);
  table.add(kFile, {.chunk_offset = 0x1000, .sampled = 0b1000}, kSmall);
  EXPECT_EQ(table.find(kFile, 0x1000, false), kSmall);
  EXPECT_EQ(table.find(kFile, 0x1003, false), kSmall);
  EXPECT_EQ(table.find(kFile, 0x103f, false), kHuge);
  EXPECT_EQ(table.find(kFile, 0x1001, true), kSmall);
  EXPECT_FALSE(table.find(kFile, 0x1000, true));
  EXPECT_FALSE(table.find(kFile, 0x1002, false));
  EXPECT_FALSE(table.find(kFile, 0x1040, false));
  EXPECT_FALSE(table.find(kFile + 1, 0x1000, false));
}

TEST_F(Rules, AnEntryThatIsHalfWrittenIsNotFound) {
  table.add(kFile, {.chunk_offset = 0, .sampled = 1, .call_ends = 1}, kSmall);
  size_t words_changed = 0;
  for (uint64_t& word : memory) {
    if (word == 0) continue;
    word ^= 0x100;
    EXPECT_FALSE(table.find(kFile, 0, false));
    word ^= 0x100;
    ++words_changed;
  }
  EXPECT_EQ(words_changed, 4);
}

TEST_F(Rules, AFullTableTakesNewStepsAndNeverGivesAWrongOne) {
  constexpr uint32_t kChunks = 300'000;
  const auto step_of = [](uint32_t chunk) { return FrameStep{FrameStep::Kind::kFromStackPointer, chunk, -8}; };
  for (uint32_t chunk = 0; chunk < kChunks; ++chunk) {
    table.add(kFile, {.chunk_offset = chunk * RuleTable::kChunkBytes, .sampled = 1}, step_of(chunk));
    ASSERT_EQ(table.find(kFile, chunk * RuleTable::kChunkBytes, false), step_of(chunk));
  }
  size_t evicted = 0;
  for (uint32_t chunk = 0; chunk < kChunks; ++chunk) {
    const std::optional<FrameStep> found = table.find(kFile, chunk * RuleTable::kChunkBytes, false);
    ASSERT_EQ(found.value_or(step_of(chunk)), step_of(chunk));
    evicted += !found;
  }
  EXPECT_GT(evicted, 0);
  EXPECT_LT(evicted, kChunks / 4);
}

}  // namespace
}  // namespace sonde::bpf
