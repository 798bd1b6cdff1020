#include <sys/stat.h>
#include <unistd.h>

#include "sonde/base/captured_file.h"
#include "sonde/base/compression.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/temporary.h"
#include "test_support.h"

namespace sonde {
namespace {

using testing::contains;
using testing::failure;
using testing::must;
using Previous = ReplacedFile::Previous;

struct Files : ::testing::Test {
  using Names = std::vector<std::string>;
  Names names() const { return must(list_directory(folder.path())); }

  testing::TempDir folder;
  std::string path = folder.path() + "/out";
};

TEST_F(Files, ATemporaryFileGoesUnlessItIsKept) {
  {
    const TemporaryFile dropped = must(TemporaryFile::create(folder.path()));
    TemporaryFile kept = must(TemporaryFile::create(folder.path()));
    EXPECT_EQ(names().size(), 2U);
    must(write_all(kept.fd(), "kept"));
    must(kept.keep_as(path));
  }
  EXPECT_EQ(names(), Names{"out"});
  EXPECT_EQ(must(read_file(path)), "kept");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
}

TEST_F(Files, AnUnnamedFileCanBeReadBack) {
  const UniqueFd fd = must(TemporaryFile::create_unnamed(folder.path()));
  EXPECT_EQ(names(), Names{});
  must(write_all(fd.get(), "text"));
  ASSERT_EQ(::lseek(fd.get(), 0, SEEK_SET), 0);
  EXPECT_EQ(must(read_to_end(fd.get())), "text");
  EXPECT_EQ(TemporaryFile::create_unnamed(path).error().code, ENOENT);
}

TEST_F(Files, ATemporaryFolderTakesItsContentsButNotWhatTheyLinkTo) {
  folder.write("outside/file", "x");
  {
    const TemporaryFolder temporary = must(TemporaryFolder::create(folder.path()));
    must(make_directories(temporary.path() + "/a/b"));
    must(write_file(temporary.path() + "/a/b/c", "x"));
    std::filesystem::create_symlink(folder.path() + "/outside", temporary.path() + "/link");
  }
  EXPECT_EQ(names(), Names{"outside"});
  EXPECT_TRUE(path_exists(folder.path() + "/outside/file"));
}

TEST_F(Files, AnOutputThatIsNeverCommittedChangesNothing) {
  for (const Previous previous : {Previous::kOverwrite, Previous::kAppend, Previous::kReplace, Previous::kKeepAsOld}) {
    must(ReplacedFile::open(path, previous));
    EXPECT_EQ(names(), Names{});
    folder.write("out", "before");
    must(ReplacedFile::open(path, previous));
    EXPECT_EQ(names(), Names{"out"});
    EXPECT_EQ(must(read_file(path)), "before");
    std::filesystem::remove(path);
  }
}

TEST_F(Files, OverwritingAndAppendingKeepTheFile) {
  folder.write("out", "a long text");
  std::filesystem::create_hard_link(path, path + "2");
  must(replace_file(path, "new", Previous::kOverwrite));
  must(replace_file(path, "er", Previous::kAppend));
  EXPECT_EQ(must(read_file(path + "2")), "newer");
  EXPECT_TRUE(is_same_file(path, path + "2"));
}

TEST_F(Files, AReplacementAppearsWhole) {
  folder.write("out", "before");
  ReplacedFile file = must(ReplacedFile::open(path, Previous::kReplace));
  must(file.write("after"));
  EXPECT_EQ(must(read_file(path)), "before");
  must(file.commit());
  EXPECT_EQ(must(read_file(path)), "after");
  EXPECT_EQ(names(), Names{"out"});
}

TEST_F(Files, OnlyAFileWithContentIsKeptAsOld) {
  must(replace_file(path, "first", Previous::kKeepAsOld));
  must(replace_file(path, "", Previous::kKeepAsOld));
  must(replace_file(path, "third", Previous::kKeepAsOld));
  EXPECT_EQ(must(read_file(path)), "third");
  EXPECT_EQ(must(read_file(path + ".old")), "first");
}

TEST_F(Files, TheNameCanComeLastAndWritingCanGoOn) {
  ReplacedFile file = must(ReplacedFile::open(path, Previous::kKeepAsOld));
  must(file.write("a"));
  must(file.commit_as(path + ".1"));
  must(write_all(must(file.duplicate_fd()).get(), "b"));
  must(file.commit());
  EXPECT_EQ(names(), Names{"out.1"});
  EXPECT_EQ(must(read_file(file.path())), "ab");
}

TEST_F(Files, AStreamIsNeverRenamed) {
  const Pipe pipe = must(make_pipe());
  std::filesystem::create_symlink(fmt::format("/dev/fd/{}", pipe.write_end.get()), path);
  must(replace_file(path, "x", Previous::kKeepAsOld));
  EXPECT_TRUE(std::filesystem::is_symlink(path));
  char byte = 0;
  must(read_fully(pipe.read_end.get(), &byte, 1));
  EXPECT_EQ(byte, 'x');
}

TEST_F(Files, ATemporaryFileAndFolderGoWithAFatalSignal) {
  const auto die = [&] {
    const TemporaryFile file = must(TemporaryFile::create(folder.path()));
    const TemporaryFolder temporary = must(TemporaryFolder::create(folder.path()));
    must(write_file(temporary.path() + "/a", "x"));
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(die(), ::testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(names(), Names{});
}

TEST_F(Files, WritingWithoutCommittingChangesNothing) {
  folder.write("out", "before");
  must(must(ReplacedFile::open(path)).write("after"));
  EXPECT_EQ(must(read_file(path)), "before");
  EXPECT_EQ(names(), Names{"out"});
}

TEST_F(Files, WritingGoesOnInTheOverwrittenFile) {
  folder.write("out", "a long text");
  ReplacedFile file = must(ReplacedFile::open(path));
  must(file.write("a"));
  must(file.commit());
  must(file.write("b"));
  EXPECT_EQ(must(read_file(path)), "ab");
  EXPECT_TRUE(contains(failure(ReplacedFile::open(path)), "another run is writing"));
}

TEST_F(Files, ACaptureIsKeptEvenBehindALinkAndNeverAppendedTo) {
  folder.write("real", "PERFILE2 and so on");
  std::filesystem::create_symlink("real", path);
  EXPECT_TRUE(contains(failure(ReplacedFile::open(path, Previous::kAppend)), "appending would damage it"));
  must(replace_file(path, "text", Previous::kOverwrite));
  must(replace_file(path, "more text", Previous::kOverwrite));
  EXPECT_EQ(names(), (Names{"out", "real", "real.old"}));
  EXPECT_EQ(must(read_file(folder.path() + "/real")), "more text");
  EXPECT_EQ(must(read_file(folder.path() + "/real.old")), "PERFILE2 and so on");
}

TEST_F(Files, OneThatIsBeingWrittenKeepsItsName) {
  ReplacedFile first = must(ReplacedFile::open(path, Previous::kKeepAsOld));
  ReplacedFile second = must(ReplacedFile::open(path, Previous::kKeepAsOld));
  must(first.commit());
  must(second.commit());
  EXPECT_EQ(first.path(), path);
  EXPECT_EQ(second.path(), path + ".1");
  EXPECT_EQ(names(), (Names{"out", "out.1"}));
}

TEST_F(Files, ADeletedOutputIsSavedAndSparesWhatTookItsName) {
  ReplacedFile file = must(ReplacedFile::open(path, Previous::kKeepAsOld));
  must(file.commit());
  std::filesystem::remove(path);
  folder.write("out", "another");
  must(file.write("ours"));
  must(file.finish(Console("test")));
  EXPECT_EQ(must(read_file(path)), "another");
  EXPECT_EQ(must(read_file(file.path())), "ours");
}

TEST(Captures, AreToldFromResults) {
  using namespace std::string_view_literals;
  const auto packed = [](Codec codec, std::string_view plain) {
    std::string bytes;
    must(compress(codec, plain, [&](std::string_view piece) {
      bytes += piece;
      return Status();
    }));
    return bytes;
  };
  for (const std::string_view capture :
       {"PERFILE2"sv, "\x17\x08\x44tracing6"sv, "# tracer: nop\n"sv, "  sh-12 [001] 34.567890: sched_switch: x\n"sv,
        "\n\2ab\n\1c"sv, R"(<!DOCTYPE html><script class="trace-data">)"sv, "\xfd\x37zXZ"sv}) {
    EXPECT_TRUE(is_capture(capture)) << capture;
    EXPECT_TRUE(is_capture(packed(Codec::kZstd, capture))) << capture;
  }
  for (const std::string_view result : {"main;work 12\n"sv, "     1.000123456  7  faults\n"sv, "\n\2ab\x12\1c"sv,
                                        "<!DOCTYPE html><title>Flame graph"sv, R"({"shared": 1.2345678})"sv}) {
    EXPECT_FALSE(is_capture(result)) << result;
    EXPECT_FALSE(is_capture(packed(Codec::kGzip, result))) << result;
  }
}

TEST_F(Files, ABadPathFailsAtOnceByItsOwnName) {
  for (const Previous previous : {Previous::kOverwrite, Previous::kKeepAsOld})
    EXPECT_TRUE(contains(failure(ReplacedFile::open(path + "/x", previous)), "cannot create " + path + "/x: No such"));
}

}  // namespace
}  // namespace sonde
