#include "locking_code.h"

#include <algorithm>
#include <span>

#include "sonde/base/text.h"

namespace sonde::lock {
namespace {

// These are the starts of names, without leading underscores.
constexpr std::string_view kKernelLocking[] = {
    "raw_spin_lock", "raw_read_lock",  "raw_write_lock", "do_raw_",       "queued_",  "native_queued_",
    "pv_queued_",    "mutex_",         "ww_mutex_",      "rt_mutex_",     "rt_spin_", "rwbase_",
    "rwsem_",        "down",           "percpu_down_",   "percpu_rwsem_", "osq_",     "rtlock_",
    "pv_wait_head",  "mmap_read_lock", "mmap_write_lock"};

// clang-format off
constexpr std::string_view kUserLocking[] = {
    "pthread_", "lll_", "futex", "sem_", "new_sem_", "old_sem_", "do_futex_wait", "syscall", "internal_syscall",
    "timedwait", "kernel_vsyscall", "gthread_", "condvar_", "mtx_", "cnd_", "flockfile", "IO_flockfile", "cxa_guard_",
    "runtime.futex", "runtime.lock", "runtime.notesleep", "runtime.notetsleep", "parking_lot", "lock_api::",
    "AbslInternalPerThreadSem", "AbslInternalSpinLock"};

// In the namespace std, of C++ and of Rust. Not all of that will do: a thread's own code is often inlined into it.
constexpr std::string_view kStandardLocking[] = {
    "mutex::", "recursive_mutex::", "timed_mutex::", "shared_mutex", "shared_timed_mutex", "lock_guard", "unique_lock",
    "shared_lock", "scoped_lock", "glibcxx_rwlock", "libcpp_", "condition_variable", "condvar", "call_once",
    "detail::__platform_wait", "detail::__waiter", "atomic_", "counting_semaphore", "latch::", "barrier<",
    "tree_barrier", "thread::join", "jthread::join", "jthread::~jthread",
    "sync::", "sys::sync::", "sys::locks::", "sys::futex::", "sys::pal::", "sys::unix::", "sys::thread::",
    "sys_common::once", "thread::park", "thread::Thread", "thread::thread::Thread", "thread::JoinHandle",
    "thread::JoinInner", "thread::join_handle::", "thread::lifecycle::JoinInner"};

constexpr std::string_view kAbseilLocking[] = {
    "Mutex", "ReaderMutexLock", "WriterMutexLock", "CondVar::", "Notification::", "BlockingCounter::", "Barrier::",
    "synchronization_internal::", "base_internal::SpinLock"};
// clang-format on

bool is_listed(std::string_view name, std::span<const std::string_view> starts) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return starts_with_any(name, starts);
}

// A library may keep its names in a further namespace, for its version: std::__1 or absl::lts_20220623.
bool is_member_of(std::string_view name, std::string_view space, std::span<const std::string_view> members) {
  constexpr std::string_view kSeparator = "::";
  if (!name.starts_with(space)) return false;
  name.remove_prefix(space.size());
  if (is_listed(name, members)) return true;
  const size_t end = name.find(kSeparator);
  const bool is_version = end != name.npos && end > 0 && name[end - 1] >= '0' && name[end - 1] <= '9';
  return is_version && is_listed(name.substr(end + kSeparator.size()), members);
}

}  // namespace

bool is_in_c_library(const replay::Function& function) {
  const std::string& file = function.object->name();
  return file.starts_with("libc.so") || file.starts_with("libpthread") || file == "[vdso]";
}

bool is_locking(const replay::Frames& frames, replay::FrameId frame) {
  const replay::Function& function = frames.function_of(frame);
  if (!function.resolved())
    return is_in_c_library(function) || function.object->name().starts_with("libabsl_synchronization");
  std::string_view name = function.name;
  if (frames[frame].kernel) return is_listed(name, kKernelLocking);
  // Rust puts a method's type in brackets.
  for (const std::string_view prefix : {"__GI", "__libc", "<"})
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  return is_listed(name, kUserLocking) || is_member_of(name, "std::", kStandardLocking) ||
         is_member_of(name, "absl::", kAbseilLocking);
}

}  // namespace sonde::lock
