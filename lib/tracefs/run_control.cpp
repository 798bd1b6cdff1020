#include "sonde/tracefs/run_control.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

constexpr uint64_t kShortestRound = 1'000'000;

bool task_has_ended(int tid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", tid)).value_or("");
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return true;
  // A leader that has exited stays a zombie while its other threads run on.
  return stat[name_end + 2] == 'Z' && list_directory(fmt::format("/proc/{}/task", tid)).value_or({}).size() <= 1;
}

}  // namespace

Result<RunControl> RunControl::create(const std::vector<std::string>& command) {
  struct sigaction hangup {};
  const bool under_nohup = ::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
  RunControl control(
      SONDE_TRY(SignalWatcher::create({SIGINT, SIGTERM, SIGQUIT, SIGCHLD, under_nohup ? SIGTERM : SIGHUP})));
  if (!command.empty()) control.command_.emplace(SONDE_TRY(Workload::spawn(command)));
  return control;
}

Status RunControl::start(uint64_t duration) {
  if (duration != 0 && __builtin_add_overflow(monotonic_nanos(), duration, &deadline_)) deadline_ = UINT64_MAX;
  return command_ && !interrupted() ? command_->start() : Status();
}

bool RunControl::interrupted() {
  while (const auto signal = signals_.take())
    if (*signal != SIGCHLD && signal_ == 0) signal_ = *signal;
  return signal_ != 0;
}

bool RunControl::ended() {
  if (interrupted() || output_closed_ || monotonic_nanos() >= deadline_) return true;
  return command_ ? command_->try_wait().has_value()
                  : !tasks_.empty() && std::all_of(tasks_.begin(), tasks_.end(), task_has_ended);
}

bool RunControl::wait(const std::vector<int>& descriptors, uint64_t timeout) {
  if (ended()) return false;
  if (timeout == 0) return true;
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {output_, 0, 0}};
  for (const int fd : descriptors) watched.push_back({fd, POLLIN, 0});
  const auto sleep_on = [&](uint64_t nanos) {
    const timespec span{static_cast<time_t>(nanos / kNanosPerSecond), static_cast<long>(nanos % kNanosPerSecond)};
    return ::ppoll(watched.data(), watched.size(), &span, nullptr);
  };
  const uint64_t now = monotonic_nanos();
  timeout = std::min(timeout, deadline_ - std::min(now, deadline_));
  if (sleep_on(timeout) > 0) {
    // A CPU that has never been online always polls as an error.
    const auto failed = [](const pollfd& entry) { return (entry.revents & POLLERR) != 0; };
    const auto kept = std::remove_if(watched.begin() + 2, watched.end(), failed);
    if (kept != watched.end()) {
      watched.erase(kept, watched.end());
      sleep_on(timeout);
    }
  }
  output_closed_ = (watched[1].revents & POLLERR) != 0;
  // Older kernels wake us for every event, and our own waking is an event.
  if (const uint64_t round = monotonic_nanos() - last_wake_; round < kShortestRound)
    ::usleep((kShortestRound - round) / 1000);
  last_wake_ = monotonic_nanos();
  return !ended();
}

int RunControl::finish() {
  if (!command_) return 0;
  if (const auto status = command_->try_wait()) return *status;
  const int status = command_->stop(signal_ != 0 ? signal_ : SIGTERM);
  return signal_ != 0 ? status : 0;
}

}  // namespace sonde::tracefs
