#include "sonde/base/file_watch.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <chrono>
#include <ctime>

#include "sonde/base/ending.h"
#include "test_support.h"

namespace sonde {
namespace {

using testing::must;

struct WatchedFile : ::testing::Test {
  WatchedFile() {
    // So that a write shows in the time, however coarse the clock.
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
  }
  std::unique_ptr<FileWatch> watch() const { return must(FileWatch::of(fd.get(), path)); }
  static void enforce() {
    prepare_for_sudden_endings("test");
    end_when_files_change();
  }

  testing::TempDir folder;
  std::string contents = std::string(100'000, 'a');
  std::string path = folder.write("file", contents);
  UniqueFd fd = must(open_file(path, O_RDONLY));
};

TEST_F(WatchedFile, MayGrowOnceItIsKnownByItsBytes) {
  const auto strict = watch();
  const auto known = watch();
  known->know_by(contents);
  must(write_file(path, contents + "more"));
  EXPECT_TRUE(strict->has_changed());
  EXPECT_FALSE(known->has_changed());
}

TEST_F(WatchedFile, HasChangedWhereItsMarkHas) {
  const auto known = watch();
  known->know_by(contents, std::string_view(contents).substr(10, 4));
  contents[12] = 'b';
  must(write_file(path, contents));
  EXPECT_TRUE(known->has_changed());
}

TEST_F(WatchedFile, HasNotChangedWhereAnotherTakesItsName) {
  const auto strict = watch();
  std::filesystem::rename(folder.write("new", "b"), path);
  EXPECT_FALSE(strict->has_changed());
}

TEST_F(WatchedFile, EndsAReaderThatFaultsInAMappingWithoutAWatch) {
  const auto read = [&] {
    enforce();
    const Mapping mapping = must(Mapping::create(fd.get(), contents.size(), PROT_READ, MAP_PRIVATE));
    must(write_file(path, ""));
    ::_exit(mapping.bytes().back());
  };
  EXPECT_EXIT(read(), ::testing::ExitedWithCode(1), "test: .*/file was overwritten or cut short");
}

TEST_F(WatchedFile, EndsAReaderThatOtherBytesKeepBusy) {
  const auto read = [&] {
    enforce();
    const Mapping mapping = must(Mapping::of_file(path));
    must(write_file(path, std::string(contents.size(), '\0')));
    // ThreadSanitizer holds a signal back until the next call into the C library.
    for (const volatile char* first = mapping.data(); *first == 0;) std::time(nullptr);
  };
  EXPECT_EXIT(read(), ::testing::ExitedWithCode(1), "file was overwritten");
}

TEST_F(WatchedFile, ReadsAsZerosWhereThatIsTolerated) {
  const auto read = [&] {
    enforce();
    const auto strict = watch();
    std::optional<ChangeTolerance> tolerance(std::in_place);
    const Mapping mapping = must(Mapping::of_file(path));
    must(write_file(path, ""));
    const bool is_zero = mapping.bytes().back() == 0;
    tolerance.reset();
    check_watched_files();
    ::_exit(is_zero && strict->has_changed() ? 0 : 2);
  };
  EXPECT_EXIT(read(), ::testing::ExitedWithCode(0), "");
}

TEST_F(WatchedFile, IsNotBlamedForAnotherCrash) {
  const auto crash = [&] {
    enforce();
    const Mapping mapping = must(Mapping::of_file(path));
    std::abort();
  };
  EXPECT_EXIT(crash(), ::testing::KilledBySignal(SIGABRT), "");
}

}  // namespace
}  // namespace sonde
