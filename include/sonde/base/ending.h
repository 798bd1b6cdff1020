// Endings that run no destructors: a fatal signal, or an error that cannot be returned.
#pragma once

#include <csignal>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace sonde {

// Something that must be done even then, for as long as this lives. It runs in a signal handler, on any thread.
class LastAct {
 public:
  explicit LastAct(std::function<void()> act);
  LastAct(const LastAct&) = delete;
  ~LastAct();

 private:
  std::function<void()> act_;
};

// For a signal handler that will end the process. Of threads that call this at once, only the first returns.
void perform_last_acts();
// Performs the last acts, prints an error as the console does, and exits with 1. Signal handlers may call it.
[[noreturn]] void end_with_error(std::initializer_list<std::string_view> message, std::string_view hint);

// Lack of memory is never unwound: Abseil's tables cannot be destroyed once they have failed to grow.
[[noreturn]] void end_out_of_memory();
// After a C library has failed, so that lack of memory does not pass for bad input. It goes by errno.
void end_if_out_of_memory();

// A command that returns this plus a signal's number, as its exit status, has main() die of that signal.
constexpr int kDieOfSignal = 256;
[[noreturn]] void die_of_signal(int signal);

// For main(). `program` starts those errors, and a failed `new` or a std::bad_alloc on any thread becomes one.
void prepare_for_sudden_endings(std::string_view program);

// Keeps signals from this thread, so that none ends the process in the middle of a short step.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t previous_{};
};

}  // namespace sonde
