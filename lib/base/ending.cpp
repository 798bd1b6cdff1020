#include "sonde/base/ending.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <exception>
#include <new>

#include "sonde/base/file_watch.h"

namespace sonde {
namespace {

constexpr std::array kFatalSignals = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU,
                                      SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};
constexpr size_t kMostLastActs = 64;
constexpr size_t kLongestProgramName = 64;

struct LastActSlot {
  std::atomic<const std::function<void()>*> act;
  std::atomic<pid_t> process;  // a forked child must leave its parent's things alone
};

// A signal handler can reach nothing but static storage.
struct {
  std::array<LastActSlot, kMostLastActs> slots;
  std::atomic<bool> has_begun;
  char program[kLongestProgramName];
  std::terminate_handler usual_termination;
} sudden_ending;

[[noreturn]] void wait_for_the_end() {
  while (true) ::pause();
}

void on_fatal_signal(int signal) {
  perform_last_acts();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A signal that is ignored, or has a handler already, is left as it is.
void catch_fatal_signals() {
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  sigfillset(&action.sa_mask);
  for (const int signal : kFatalSignals) {
    struct sigaction previous {};
    if (::sigaction(signal, nullptr, &previous) == 0 && previous.sa_handler == SIG_DFL)
      ::sigaction(signal, &action, nullptr);
  }
}

void on_termination() {
  try {
    if (const std::exception_ptr uncaught = std::current_exception()) std::rethrow_exception(uncaught);
  } catch (const std::bad_alloc&) {
    end_out_of_memory();
  } catch (...) {
    sudden_ending.usual_termination();
  }
  sudden_ending.usual_termination();
}

// The main thread's stack grows on demand, which is a crash once the heap has taken the last of a limit. libdw's
// frames are large. The kernel makes the write, so a stack that cannot grow so far is only left as it is.
void grow_stack_ahead() {
  constexpr uintptr_t kDeepestUse = 1 << 20;
  const uintptr_t far_end = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kDeepestUse;
  ::syscall(SYS_prlimit64, 0, RLIMIT_STACK, nullptr, far_end);
}

// A message that is put together without the heap, and cut where it is too long.
class LastWords {
 public:
  void add(std::string_view text) { size_ += text.copy(text_.data() + size_, text_.size() - size_); }
  // A path may come from a recording, and must not steer the terminal.
  void add_printable(std::string_view text) {
    constexpr unsigned char kDelete = 0x7f;
    const size_t start = size_;
    add(text);
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == kDelete; };
    std::replace_if(text_.begin() + start, text_.begin() + size_, is_control, '?');
  }
  void say() const {
    // Where that fails, the exit status is all that is left.
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text_.data(), size_);
  }

 private:
  std::array<char, size_t{2} * PATH_MAX> text_{};
  size_t size_ = 0;
};

}  // namespace

// With every slot taken, this one act is left to its owner's destructor.
LastAct::LastAct(std::function<void()> act) : act_(std::move(act)) {
  catch_fatal_signals();
  for (LastActSlot& slot : sudden_ending.slots) {
    const std::function<void()>* vacant = nullptr;
    if (!slot.act.compare_exchange_strong(vacant, &act_)) continue;
    slot.process = ::getpid();
    return;
  }
}

LastAct::~LastAct() {
  for (LastActSlot& slot : sudden_ending.slots)
    if (slot.act == &act_) slot.act = nullptr;
  if (sudden_ending.has_begun) wait_for_the_end();  // another thread may be performing it
}

void perform_last_acts() {
  if (sudden_ending.has_begun.exchange(true)) wait_for_the_end();
  for (const LastActSlot& slot : sudden_ending.slots)
    if (const std::function<void()>* act = slot.act; act && slot.process == ::getpid()) (*act)();
}

void end_with_error(std::initializer_list<std::string_view> message, std::string_view hint) {
  const SignalsHeld held;
  perform_last_acts();
  LastWords words;
  words.add(sudden_ending.program);
  words.add(": ");
  for (const std::string_view part : message) words.add_printable(part);
  for (const std::string_view part : {std::string_view("\nhint: "), hint, std::string_view("\n")}) words.add(part);
  words.say();
  ::_exit(EXIT_FAILURE);
}

void end_out_of_memory() {
  check_watched_files();  // the size that was asked for may be garbage from one of them
  end_with_error({"out of memory"}, "narrow the work with a filter such as --time, or raise the memory limit");
}

void end_if_out_of_memory() {
  if (errno == ENOMEM) end_out_of_memory();
}

void die_of_signal(int signal) {
  constexpr int kShellsSignalBase = 128;
  const rlimit no_core{};  // it was the command that crashed
  ::setrlimit(RLIMIT_CORE, &no_core);
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::signal(signal, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::raise(signal);
  ::_exit(kShellsSignalBase + signal);
}

void prepare_for_sudden_endings(std::string_view program) {
  grow_stack_ahead();
  program.copy(sudden_ending.program, kLongestProgramName - 1);
  std::set_new_handler(end_out_of_memory);
  sudden_ending.usual_termination = std::set_terminate(on_termination);
}

SignalsHeld::SignalsHeld() {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &previous_);
}

SignalsHeld::~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

}  // namespace sonde
