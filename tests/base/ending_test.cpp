#include "sonde/base/ending.h"

#include <absl/base/config.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdlib>

#include "sonde/base/file_watch.h"
#include "sonde/base/thread.h"
#include "test_support.h"

namespace sonde {
namespace {

constexpr const char* kOutOfMemory = "test: out of memory\nhint: ";

void abort_after(int error) {
  prepare_for_sudden_endings("test");
  end_when_files_change();
  const rlimit no_core_dump{};
  ::setrlimit(RLIMIT_CORE, &no_core_dump);
  errno = error;
  std::abort();
}

[[gnu::noinline]] char use_a_large_frame() {
  volatile char frame[512 << 10];
  frame[0] = 0;
  return frame[0];
}

TEST(LackOfMemory, IsAnErrorOnAnyThread) {
  const auto run = [] {
    prepare_for_sudden_endings("test");
    start_thread([] { throw std::bad_alloc(); }).join();
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(1), kOutOfMemory);
}

TEST(LackOfMemory, IsAnErrorWhereALibraryAbortsForIt) {
#ifdef ABSL_HAVE_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer overwrites errno before it calls a signal handler";
#endif
  EXPECT_EXIT(abort_after(ENOMEM), ::testing::ExitedWithCode(1), kOutOfMemory);
  EXPECT_EXIT(abort_after(ENOENT), ::testing::KilledBySignal(SIGABRT), "");
}

TEST(LackOfMemory, LeavesTheStackRoomForALargeFrame) {
  const auto run = [] {
    prepare_for_sudden_endings("test");
    const rlimit nothing_more{};
    ::setrlimit(RLIMIT_AS, &nothing_more);
    ::_exit(use_a_large_frame());
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sonde
