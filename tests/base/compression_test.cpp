#include "sonde/base/compression.h"

#include <random>

#include "test_support.h"

namespace sonde {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

// Words at random, so that it compresses, but to more than one piece.
std::string wordy_text(size_t size) {
  std::mt19937 random(1);
  std::string text;
  while (text.size() < size) text += std::to_string(random() % 5000) + ' ';
  return text;
}

Compressor::Sink append_to(std::string& out) {
  return [&out](std::string_view piece) {
    out += piece;
    return Status();
  };
}

std::string packed_with(Codec codec, std::string_view text) {
  std::string packed;
  must(compress(codec, text, append_to(packed)));
  return packed;
}

// Feeds `packed` in, `step` bytes at a time, with as little room, until it ends or fails.
std::string drain(Decompressor& decompressor, std::string_view packed, size_t step) {
  std::string plain;
  std::string room(step, '\0');
  for (size_t at = 0; at < packed.size(); at += step) {
    std::string_view input = packed.substr(at, step);
    while (true) {
      const Result<size_t> count = decompressor.read(input, room);
      if (!count) return plain;
      if (*count == 0) break;
      plain.append(room, 0, *count);
    }
    EXPECT_TRUE(input.empty());
  }
  return plain;
}

class EachCodec : public ::testing::TestWithParam<Codec> {};
INSTANTIATE_TEST_SUITE_P(Compression, EachCodec, ::testing::Values(Codec::kZstd, Codec::kGzip, Codec::kZlib));

TEST_P(EachCodec, RoundTrips) {
  for (const size_t size : {0, 1, 1 << 16, 700'000}) {
    const std::string text = wordy_text(size).substr(0, size);
    EXPECT_EQ(must(decompress(GetParam(), packed_with(GetParam(), text), size)), text);
  }
}

TEST_P(EachCodec, RefusesWhatIsCutDamagedOrTooLarge) {
  const std::string text = wordy_text(5000);
  const std::string packed = packed_with(GetParam(), text);
  EXPECT_TRUE(contains(failure(decompress(GetParam(), packed, text.size() - 1)), "more than"));
  EXPECT_TRUE(contains(failure(decompress(GetParam(), packed.substr(0, packed.size() - 1), SIZE_MAX)), "cut short"));
  EXPECT_TRUE(contains(failure(decompress(GetParam(), "not compressed at all", SIZE_MAX)), "damaged"));
  EXPECT_FALSE(decompress(GetParam(), "", SIZE_MAX));
}

TEST_P(EachCodec, AFlushMakesAllSoFarReadableInSmallPieces) {
  constexpr size_t kPieceSize = 100;
  Compressor compressor = must(Compressor::create(GetParam(), 1, kPieceSize));
  Decompressor decompressor = must(Decompressor::create(GetParam()));
  for (const size_t size : {3000, 10, 200'000}) {
    const std::string text = wordy_text(size);
    std::string packed;
    must(compressor.write(text, Compressor::Then::kFlush, [&](std::string_view piece) {
      EXPECT_TRUE(!piece.empty() && piece.size() <= kPieceSize);
      packed += piece;
      return Status();
    }));
    EXPECT_EQ(drain(decompressor, packed, 7), text);
    EXPECT_FALSE(decompressor.is_whole());
  }
}

TEST_P(EachCodec, ReadsStreamsThatFollowOneAnother) {
  const std::string packed =
      packed_with(GetParam(), "one ") + packed_with(GetParam(), "") + packed_with(GetParam(), "two");
  for (const size_t step : {1, 1000}) {
    Decompressor decompressor = must(Decompressor::create(GetParam()));
    EXPECT_EQ(drain(decompressor, packed, step), "one two");
    EXPECT_TRUE(decompressor.is_whole());
  }
}

TEST_P(EachCodec, StopsWhenTheSinkFails) {
  EXPECT_EQ(compress(GetParam(), "text", [](std::string_view) -> Status { return fail("full"); }).error().message,
            "full");
}

TEST(Compression, GivesWhatPrecedesTheDamage) {
  std::string packed = packed_with(Codec::kGzip, "all of the text");
  packed.back() ^= 1;  // in the stated size, which is checked last
  Decompressor decompressor = must(Decompressor::create(Codec::kGzip));
  EXPECT_EQ(drain(decompressor, packed, 1000), "all of the text");
  EXPECT_FALSE(decompressor.is_whole());
}

TEST(Compression, ReadsWhatTheStockToolsWrite) {
  const testing::TempDir folder;
  const std::string text = wordy_text(300'000);
  const std::string path = folder.write("ours.gz", packed_with(Codec::kGzip, text));
  ASSERT_EQ(std::system(fmt::format("gzip -dc {0} | gzip -9 > {0}.theirs", path).c_str()), 0);
  EXPECT_EQ(must(decompress(Codec::kGzip, must(read_file(path + ".theirs")), SIZE_MAX)), text);
}

TEST(Compression, KnowsFilesByTheirStart) {
  EXPECT_EQ(codec_of(packed_with(Codec::kZstd, "x")), Codec::kZstd);
  EXPECT_EQ(codec_of("\x5e\x2a\x4d\x18"), Codec::kZstd);  // a skippable frame, as pzstd writes
  EXPECT_EQ(codec_of(packed_with(Codec::kGzip, "x")), Codec::kGzip);
  EXPECT_EQ(codec_of("PERFILE2"), std::nullopt);
  EXPECT_EQ(crc32_of("123456789"), 0xcbf43926U);
}

}  // namespace
}  // namespace sonde
