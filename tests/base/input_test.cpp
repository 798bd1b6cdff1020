#include "sonde/base/input.h"

#include "sonde/base/compression.h"
#include "test_support.h"

namespace sonde {
namespace {

using namespace std::string_literals;
using testing::contains;
using testing::failure;
using testing::must;

const std::string kFileModeStart = "PERFILE2\x68\0\0\0\0\0\0\0 and more"s;
const std::string kPipeModeStart = "PERFILE2\x10\0\0\0\0\0\0\0"s;

Result<Input> open_piped(std::string_view bytes, Readable readable) {
  Pipe pipe = must(make_pipe());
  must(write_all(pipe.write_end.get(), bytes));
  pipe.write_end.reset();
  return open_input(fmt::format("/dev/fd/{}", pipe.read_end.get()), readable);
}

std::string as_compressed_file(Codec codec, std::string_view bytes) {
  std::string packed;
  must(compress(codec, bytes, [&](std::string_view piece) {
    packed += piece;
    return Status();
  }));
  return packed;
}

TEST(InputKind, FollowsFromTheFirstBytes) {
  std::string tar = "perf.data" + std::string(600, '\0');
  EXPECT_EQ(input_kind(tar), InputKind::kBinary);
  tar.replace(257, 5, "ustar");
  EXPECT_EQ(input_kind(tar), InputKind::kBundle);
  EXPECT_EQ(input_kind(""), InputKind::kEmpty);
  EXPECT_EQ(input_kind("2ELIFREP"), InputKind::kRecording);
  EXPECT_EQ(input_kind("PERF"), InputKind::kRecording);
  EXPECT_EQ(input_kind("PERFORM;x 1"), InputKind::kText);
  EXPECT_EQ(input_kind("\xff\xfe#\0"s), InputKind::kText);
  EXPECT_EQ(input_kind("\xef\xbb\xbf\n<!DOCTYPE html>"), InputKind::kHtml);
  EXPECT_EQ(input_kind("<idle>-0 [000] 1.0: x"), InputKind::kText);
  EXPECT_EQ(input_kind("\x17\x08\x44tracing6"), InputKind::kTraceDat);
  EXPECT_EQ(input_kind("\177ELF"), InputKind::kElf);
  EXPECT_EQ(input_kind("\x1f\x8b\x08"), InputKind::kCompressed);
}

TEST(Input, UnpacksARecordingAndSaysWhenItIsCut) {
  const testing::TempDir folder;
  for (const Codec codec : {Codec::kGzip, Codec::kZstd}) {
    const std::string packed = as_compressed_file(codec, kFileModeStart);
    const Input whole = must(open_input(folder.write("whole", packed)));
    EXPECT_EQ(whole.bytes, kFileModeStart);
    EXPECT_EQ(whole.kind, InputKind::kRecording);
    EXPECT_FALSE(whole.compression_cut_short);
    EXPECT_TRUE(must(open_input(folder.write("cut", packed + packed.substr(0, 5)))).compression_cut_short);
    EXPECT_TRUE(contains(failure(open_input(folder.write("start", packed.substr(0, 5)))), "at its very start"));
  }
}

TEST(Input, OnlyPipeModeIsReadAsItComes) {
  const Input streamed = must(open_piped(kPipeModeStart + "records", Readable::kRecordings));
  EXPECT_EQ(streamed.stream_head, kPipeModeStart);
  EXPECT_EQ(must(read_to_end(streamed.stream.get())), "records");
  const Input stored = must(open_piped(kFileModeStart, Readable::kRecordings));
  EXPECT_FALSE(stored.stream);
  EXPECT_EQ(stored.bytes, kFileModeStart);
}

TEST(Input, PipedTextIsForThoseWhoReadIt) {
  const std::string text = "main;work 10\nmain;rest 20\n";
  EXPECT_TRUE(contains(failure(open_piped(text, Readable::kRecordings)), "looks like text"));
  const Input input = must(open_piped(text, Readable::kAnything));
  EXPECT_EQ(input.kind, InputKind::kText);
  EXPECT_EQ(input.bytes, text);
}

TEST(Input, PeeksOnlyAtRegularFiles) {
  const testing::TempDir folder;
  EXPECT_EQ(peek_file(folder.write("file", "abcdef"), 4), "abcd");
  EXPECT_EQ(peek_file(folder.path()), "");
  EXPECT_TRUE(contains(failure(open_input(folder.path())), "is a folder"));
}

}  // namespace
}  // namespace sonde
