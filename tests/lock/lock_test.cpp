#include "sonde/bpf/lock_flags.h"
#include "sonde/lock/naming.h"
#include "sonde/lock/table.h"
#include "test_support.h"

namespace sonde::lock {
namespace {

using replay::FrameKind;

struct NamedStack {
  NamedStack(FrameKind kind, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) ids.push_back(frames.intern_name(name, kind));
  }

  size_t locking() const { return count_locking_frames(frames, ids); }
  std::string_view type(uint32_t flags) const { return type_of(flags, frames, std::span(ids).first(locking())); }

  replay::Frames frames;
  std::vector<replay::FrameId> ids;
};

TEST(Naming, TheCallerIsTheFirstFrameOutsideTheLock) {
  EXPECT_EQ(NamedStack(FrameKind::kKernel, {"rwsem_down_read_slowpath", "down_read", "lookup_slow"}).locking(), 2);
  EXPECT_EQ(
      NamedStack(FrameKind::kNative, {"__GI___lll_lock_wait", "pthread_mutex_lock", "add", "futex_user"}).locking(), 2);
  EXPECT_EQ(NamedStack(FrameKind::kNative, {"__lll_lock_wait_private", "malloc", "main"}).locking(), 1);
  EXPECT_EQ(NamedStack(FrameKind::kNative, {"syscall"}).locking(), 0);
}

TEST(Naming, AFutexIsOfTheTypeOfItsInnermostFunction) {
  EXPECT_EQ(NamedStack(FrameKind::kNative, {"__futex_wait", "pthread_cond_wait", "main"}).type(kLockIsFutex),
            "futex:cond");
  EXPECT_EQ(NamedStack(FrameKind::kNative, {"__lll_lock_wait", "pthread_cond_wait", "main"}).type(kLockIsFutex),
            "futex:mutex");
  EXPECT_EQ(NamedStack(FrameKind::kNative, {"syscall", "my_mutex", "main"}).type(kLockIsFutex), "futex");
  EXPECT_EQ(NamedStack(FrameKind::kKernel, {}).type(kLockToRead | kLockIsOfMappings), "rwsem:R");
}

TEST(Naming, KnowsTheLocksOfRustAbseilAndCpp) {
  const auto expect = [](std::string_view type, std::initializer_list<std::string_view> names) {
    const NamedStack stack(FrameKind::kNative, names);
    EXPECT_EQ(stack.locking(), names.size() - 2) << *(names.begin() + 1);
    EXPECT_EQ(stack.type(kLockIsFutex), type) << *(names.begin() + 1);
  };
  expect("futex:mutex", {"syscall", "<std::sys::sync::mutex::futex::Mutex>::lock_contended", "app::add", "main"});
  expect("futex:rwlock", {"syscall", "std::sys::unix::locks::futex_rwlock::RwLock::write_contended", "add", "main"});
  expect("futex:mutex", {"syscall", "parking_lot::raw_mutex::RawMutex::lock_slow", "app::add", "main"});
  expect("futex:barrier", {"syscall", "<std::sync::barrier::Barrier>::wait",
                           "std::sys::backtrace::__rust_begin_short_backtrace", "start_thread"});
  expect("futex:mutex", {"syscall", "absl::debian3::synchronization_internal::Waiter::Wait",
                         "AbslInternalPerThreadSemWait_debian3", "absl::debian3::Mutex::Lock", "add", "main"});
  expect("futex:cond", {"syscall", "absl::CondVar::WaitCommon", "absl::flags_internal::Read", "main"});
  expect("futex:mutex", {"pthread_mutex_lock", "std::__1::mutex::lock", "std::__1::vector<int>::clear", "main"});
  expect("futex:sem", {"syscall", "std::__detail::__platform_wait<int>", "std::counting_semaphore<1l>::acquire",
                       "std::thread::_State_impl<Work>::_M_run", "start_thread"});
}

TEST(Naming, AFilterNamesATypeOrItsFamily) {
  EXPECT_TRUE(is_of_type("rwsem:R", "rwsem"));
  EXPECT_FALSE(is_of_type("rwsem:R", "rwsem:W"));
  EXPECT_FALSE(is_of_type("futex:mutex", "mutex"));
  EXPECT_TRUE(check_type("percpu-rwsem"));
  EXPECT_FALSE(check_type("futex:latch"));
}

TEST(Table, KeepsTheLongestRowsAndLosesNoWait) {
  constexpr uint64_t kLocks = 1000, kLong = 1'000'000;
  Table table(10);
  table.row("hot").waits.add({1, kLong, kLong, kLong});
  for (uint64_t lock = 1; lock <= kLocks; ++lock) table.row(std::to_string(lock)).waits.add({1, lock, lock, lock});
  const std::vector<const Row*> rows = table.sorted(Figure::kTotal);
  EXPECT_LE(rows.size(), 10);
  EXPECT_EQ(rows.front()->waits.total, kLong);
  EXPECT_EQ(rows.size() + table.others().count, kLocks + 1);
}

TEST(Table, ANameStaysTextInItsField) {
  Table table(10);
  table.row("") = {.type = "mutex", .name = "f<a, b>\x1b", .waits = {2, 3000, 1000, 2000}};
  Output separated, columns;
  print_table(table, replay::Frames(), {.has_heading = false, .separator = ","}, separated);
  EXPECT_EQ(separated.buffer(), "2, 3000, 2000, 1500, mutex, f<a. b>\\x1b\n");
  print_table(table, replay::Frames(), {.has_heading = false}, columns);
  EXPECT_EQ(columns.buffer(), "         2      3.00 us      2.00 us      1.50 us        mutex   f<a, b>\\x1b\n");
}

}  // namespace
}  // namespace sonde::lock
