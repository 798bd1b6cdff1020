#include "sonde/base/file_watch.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "mapped_region.h"
#include "sonde/base/ending.h"
#include "sonde/base/file.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

constexpr size_t kLongestWitness = 1024;
constexpr std::array kFaultSignals = {SIGBUS, SIGSEGV, SIGABRT, SIGFPE};

int64_t modification_time(const struct stat& file) {
  return static_cast<int64_t>(static_cast<uint64_t>(file.st_mtim.tv_sec) * kNanosPerSecond + file.st_mtim.tv_nsec);
}

[[noreturn]] void end_for_changed_file(std::string_view path) {
  end_with_error({path, " was overwritten or cut short while it was being read"},
                 "run this again once nothing is writing to it, or work on a copy");
}

// Unlike a mutex, it can be used in a signal handler.
class SpinLock {
 public:
  bool try_lock() { return !taken_.exchange(true, std::memory_order_acquire); }
  void lock() {
    while (!try_lock()) ::sched_yield();
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

}  // namespace

// Every watch in the process. No mapping is read under its lock, so a thread that faults never holds that.
class WatchList {
 public:
  void add(FileWatch& watch) {
    const std::lock_guard guard(lock);
    watch.next_ = first_;
    if (first_) first_->previous_ = &watch;
    first_ = &watch;
  }
  void remove(const FileWatch& watch) {
    const std::lock_guard guard(lock);
    check(watch);
    FileWatch*& link = watch.previous_ ? watch.previous_->next_ : first_;
    link = watch.next_;
    if (watch.next_) watch.next_->previous_ = watch.previous_;
  }
  void tolerate_all() {
    const std::lock_guard guard(lock);
    for (FileWatch* watch = first_; watch; watch = watch->next_) watch->tolerated_ = true;
  }
  void mark_changed(uint64_t inode) {
    const std::lock_guard guard(lock);
    for (const FileWatch* watch = first_; watch; watch = watch->next_)
      if (watch->opened_.st_ino == inode) watch->changed_ = true;
  }
  // The caller has the lock.
  void check_all() const {
    for (const FileWatch* watch = first_; watch; watch = watch->next_) check(*watch);
  }
  bool ends_the_run() const { return is_enforced && tolerances == 0; }

  SpinLock lock;
  std::atomic<bool> is_enforced = false, has_timer = false;
  std::atomic<unsigned> tolerances = 0;
  std::atomic<uint64_t> next_check = 0;
  std::array<struct sigaction, kFaultSignals.size()> usual_actions{};

 private:
  void check(const FileWatch& watch) const {
    if (ends_the_run() && !watch.tolerated_ && watch.has_changed()) end_for_changed_file(watch.path_);
  }

  FileWatch* first_ = nullptr;
};

namespace {

// A signal handler can reach nothing but static storage.
constinit WatchList watch_list;

// Returns whether the read that faulted can be tried again.
bool survive_missing_page(const void* address) {
  const MappedRegion region(address);
  const bool is_tolerated = ChangeTolerance::is_in_force();
  if (region.end != 0 && region.inode == 0) return is_tolerated;  // another thread has just put zeros there
  if (!region.path.starts_with('/')) return false;
  if (!is_tolerated || region.executable) {
    check_watched_files();  // which knows it by the name that the user gave
    end_for_changed_file(region.path);
  }
  watch_list.mark_changed(region.inode);
  return ::mmap(reinterpret_cast<void*>(region.start), region.end - region.start, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

void on_fault(int signal, siginfo_t* fault, void* /*context*/) {
  const int saved_errno = errno;
  if (signal == SIGBUS && fault->si_code == BUS_ADRERR && survive_missing_page(fault->si_addr)) {
    errno = saved_errno;
    return;
  }
  end_if_out_of_memory();  // libdw asserts that malloc succeeds
  check_watched_files();
  perform_last_acts();
  const size_t index = std::find(kFaultSignals.begin(), kFaultSignals.end(), signal) - kFaultSignals.begin();
  ::sigaction(signal, &watch_list.usual_actions[index], nullptr);
  // A true fault comes again by itself, and leaves a better core dump.
  if (fault->si_code <= 0) std::raise(signal);
}

void on_watch_timer(int /*signal*/) {
  const int saved_errno = errno;
  // This very thread may have the lock.
  if (const std::unique_lock guard(watch_list.lock, std::try_to_lock); guard) watch_list.check_all();
  errno = saved_errno;
}

// It counts our own computing, so it never wakes a process that waits.
void start_watch_timer() {
  constexpr timeval kPeriod{.tv_sec = 0, .tv_usec = 250'000};
  struct sigaction action {};
  action.sa_handler = on_watch_timer;
  action.sa_flags = SA_RESTART;
  const itimerval timer{kPeriod, kPeriod};
  if (::sigaction(SIGVTALRM, &action, nullptr) == 0) ::setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace

FileWatch::FileWatch(std::string path, const struct stat& opened)
    : path_(std::move(path)), opened_(opened), modified_at_(modification_time(opened)) {
  watch_list.add(*this);
  if (watch_list.ends_the_run() && !watch_list.has_timer.exchange(true)) start_watch_timer();
}

FileWatch::~FileWatch() { watch_list.remove(*this); }

Result<std::unique_ptr<FileWatch>> FileWatch::of(int fd, const std::string& path) {
  struct stat opened {};
  if (::fstat(fd, &opened) != 0) return system_error(errno, "cannot examine {}", path);
  return std::unique_ptr<FileWatch>(new FileWatch(path, opened));
}

void FileWatch::know_by(std::string_view image, std::string_view mark) {
  // The start of a recording that is still being written changes.
  const size_t tail = image.size() - std::min(kLongestWitness, (image.size() + 1) / 2);
  std::array<Witness, 2> witnesses{Witness{static_cast<off_t>(tail), std::string(image.substr(tail))}};
  if (!mark.empty()) witnesses.back() = {mark.data() - image.data(), std::string(mark.substr(0, kLongestWitness))};
  const std::lock_guard guard(watch_list.lock);
  witnesses_.swap(witnesses);
}

bool FileWatch::has_changed() const {
  if (!changed_ && differs_now()) changed_ = true;
  return changed_;
}

// A recording can name thousands of files, so they are not held open, and have to be found by their paths.
bool FileWatch::differs_now() const {
  struct stat now {};
  if (::stat(path_.c_str(), &now) != 0 || now.st_ino != opened_.st_ino || now.st_dev != opened_.st_dev) return false;
  if (now.st_size < opened_.st_size) return true;
  if (modification_time(now) == modified_at_) return false;
  if (!witnesses_agree()) return true;
  modified_at_ = modification_time(now);
  return false;
}

bool FileWatch::witnesses_agree() const {
  if (witnesses_.front().bytes.empty()) return opened_.st_size == 0;
  const UniqueFd fd(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!fd) return errno == ENOENT;  // renamed in this very moment
  return std::all_of(witnesses_.begin(), witnesses_.end(), [&](const Witness& witness) {
    std::array<char, kLongestWitness> found{};
    const ssize_t count = ::pread(fd.get(), found.data(), witness.bytes.size(), witness.offset);
    return count >= 0 && std::string_view(found.data(), count) == witness.bytes;
  });
}

ChangeTolerance::ChangeTolerance() { ++watch_list.tolerances; }

ChangeTolerance::~ChangeTolerance() {
  watch_list.tolerate_all();
  --watch_list.tolerances;
}

bool ChangeTolerance::is_in_force() { return watch_list.tolerances > 0; }

void end_when_files_change() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigfillset(&action.sa_mask);
  for (size_t index = 0; index < kFaultSignals.size(); ++index)
    ::sigaction(kFaultSignals[index], &action, &watch_list.usual_actions[index]);
  watch_list.is_enforced = true;
}

void check_watched_files() {
  if (!watch_list.ends_the_run()) return;
  const std::lock_guard guard(watch_list.lock);
  watch_list.check_all();
}

void check_watched_files_now_and_then() {
  constexpr uint64_t kRestPerCheck = 100;
  constexpr uint64_t kLongestRest = kNanosPerSecond / 50;  // a check may have been slow only because it was preempted
  const uint64_t start = monotonic_nanos();
  if (start < watch_list.next_check) return;
  check_watched_files();
  watch_list.next_check = start + std::min((monotonic_nanos() - start) * kRestPerCheck, kLongestRest);
}

}  // namespace sonde
