#include "sonde/agent/folder.h"

#include <sys/resource.h>

#include <csignal>

#include "sonde/agent/writer.h"
#include "test_support.h"

namespace sonde::agent {
namespace {

using testing::must;

constexpr uint64_t kMarch = 1'772'331'000'000;

TEST(IntervalNames, ReadBackAsTheyAreWritten) {
  const std::string text = "0000000042_20260301T021000.007Z_10000ms_web_1.example.org.pb.gz";
  EXPECT_EQ((IntervalName{42, kMarch + 7, 10'000, plain_name("web/1.example.org")}.text()), text);
  EXPECT_EQ(IntervalName::parse(text)->text(), text);
  for (const char* other :
       {"perf.data", "out.pb.gz", "42_20260301T021000.007Z_10000ms_a.pb.gz",
        "0000000042_20260231T021000.007Z_10000ms_a.pb.gz", "0000000042_20260301T021000.007Z_10000ms_a.pb.gz.part"})
    EXPECT_FALSE(IntervalName::parse(other)) << other;
}

TEST(Keeps, TellMinutesFromMegabytes) {
  Keep keep;
  must(keep.parse("5M"));
  must(keep.parse("5m"));
  EXPECT_EQ(keep.bytes, 5u << 20);
  EXPECT_EQ(keep.nanos, 300 * kNanosPerSecond);
  for (const char* text : {"", "5", "0G", "big"}) EXPECT_FALSE(keep.parse(text)) << text;
}

class Folders : public ::testing::Test {
 protected:
  std::unique_ptr<Folder> open(Keep keep = {}) { return must(Folder::open(dir.path(), keep)); }
  static void add(Folder& folder, uint64_t number, uint64_t start, size_t bytes = 1) {
    must(folder.add({number, start, 10'000, "a"}, std::string(bytes, 'x')));
    must(folder.prune());
  }
  std::vector<uint64_t> numbers() const {
    std::vector<uint64_t> found;
    for (const std::string& name : must(list_directory(dir.path())))
      if (const auto interval = IntervalName::parse(name)) found.push_back(interval->number);
    return found;
  }

  testing::TempDir dir;
};

TEST_F(Folders, KeepASizeButAlwaysTheNewest) {
  const auto folder = open({.bytes = 3'500'000});
  for (uint64_t number = 1; number <= 5; ++number) add(*folder, number, kMarch, 1'000'000);
  EXPECT_EQ(numbers(), (std::vector<uint64_t>{3, 4, 5}));
  add(*folder, 6, kMarch, 4'000'000);
  EXPECT_EQ(numbers(), std::vector<uint64_t>{6});
}

TEST_F(Folders, KeepATimeWhateverTheClockDoes) {
  const auto folder = open({.nanos = 30 * kNanosPerSecond});
  add(*folder, 1, kMarch);
  add(*folder, 2, kMarch + 10'000);
  add(*folder, 3, 2 * kMarch);
  add(*folder, 4, 0);
  EXPECT_EQ(numbers(), (std::vector<uint64_t>{2, 3, 4}));
}

TEST_F(Folders, NeverGiveANumberThatWasPushed) {
  must(open()->save_mark({7, 2}));
  const std::string leftover = dir.write(".sonde-123-abc", "half");
  const auto folder = open();
  EXPECT_EQ(folder->first_free_number(), 8u);
  EXPECT_EQ(folder->first_mark().part, 2u);
  EXPECT_FALSE(path_exists(leftover));
}

TEST_F(Folders, RefuseADamagedMark) {
  dir.write(std::string(kStateFileName), "what");
  EXPECT_TRUE(testing::contains(testing::failure(Folder::open(dir.path(), {})), "is damaged"));
}

// While it lives, no file can grow.
class NoRoom {
 public:
  NoRoom() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit none{0, usual_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &none);
  }
  NoRoom(const NoRoom&) = delete;
  ~NoRoom() {
    ::setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit usual_{};
};

TEST_F(Folders, WhatCannotWaitForTheDiskIsCountedAndLeavesAGap) {
  const auto folder = open();
  const Console console("test");
  Metrics metrics;
  const size_t each = must(exporters::pprof::gzipped("profile")).size();
  const auto writer = must(Writer::start({"a", 3 * each}, *folder, metrics, console));
  {
    const NoRoom no_room;
    for (int count = 0; count < 10; ++count) writer->add({kMarch, 10'000, "profile"});
  }
  must(writer->finish());
  EXPECT_EQ(metrics.intervals_dropped, 7u);
  ASSERT_EQ(numbers().size(), 3u);
  EXPECT_EQ(numbers().back(), 10u);
}

TEST_F(Folders, WhatIsLeftAtTheEndIsAnError) {
  const auto folder = open();
  const Console console("test");
  Metrics metrics;
  const auto writer = must(Writer::start({"a"}, *folder, metrics, console));
  const NoRoom no_room;
  writer->add({kMarch, 10'000, "profile"});
  EXPECT_TRUE(testing::contains(testing::failure(writer->finish()), "the last 1 interval(s) are lost"));
  EXPECT_TRUE(numbers().empty());
}

}  // namespace
}  // namespace sonde::agent
