#include "sonde/base/run_loop.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "poll_for.h"
#include "sonde/base/process.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

constexpr uint64_t kConditionPeriod = kNanosPerSecond / 20;
// Ctrl-C reaches the command too, and it gets this long to act on that before it is sent anything more.
constexpr uint64_t kTimeToActOnCtrlC = kNanosPerSecond / 4;

uint64_t nanos_from_now(uint64_t nanos) {
  const uint64_t now = monotonic_nanos();
  return now + std::min(nanos, RunLoop::kForever - now);
}

uint64_t nanos_until(uint64_t moment) { return moment - std::min(moment, monotonic_nanos()); }

bool runs_under_nohup() {
  struct sigaction hangup {};
  return ::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
}

bool watched_task_has_ended(int tid) {
  const std::optional<std::string> state = stat_field(tid, StatField::kState);
  if (state != "Z") return !state;
  // A leader that has exited stays a zombie while its other threads run on.
  const auto threads = list_directory(fmt::format("/proc/{}/task", tid));
  return !threads || threads->size() <= 1;
}

}  // namespace

Result<RunLoop> RunLoop::create(const std::vector<std::string>& command, const RunLoopOptions& options) {
  std::vector<int> signals = {SIGINT, SIGTERM, SIGQUIT, SIGCHLD};
  // A signal that is blocked comes to the watcher even where it is ignored.
  if (!runs_under_nohup()) signals.push_back(SIGHUP);
  if (options.takes_snapshot_requests) signals.push_back(SIGUSR2);
  RunLoop loop(SONDE_TRY(SignalWatcher::create(signals)), options);
  SONDE_TRY(loop.prepare_next(command));
  return loop;
}

Status RunLoop::prepare_next(const std::vector<std::string>& command) {
  command_.reset();
  timers_.clear();
  end_condition_ = nullptr;
  condition_due_ = kForever;
  deadline_ = kForever;
  end_requested_ = false;
  has_stopped_command_ = false;
  if (command.empty()) return {};
  const auto prepare = [this] {
    if (options_.diverts_command_output) ::dup2(STDERR_FILENO, STDOUT_FILENO);
    for (const auto& [name, value] : options_.environment) ::setenv(name.c_str(), value.c_str(), 1);
  };
  command_.emplace(SONDE_TRY(Workload::spawn(command, prepare)));
  return {};
}

std::optional<int> RunLoop::command_pid() const {
  if (!command_) return std::nullopt;
  return command_->pid();
}

Status RunLoop::start(uint64_t duration_nanos) {
  if (duration_nanos != 0) end_after(duration_nanos);
  if (!command_ || interrupted()) return {};
  return command_->start();
}

void RunLoop::end_after(uint64_t nanos) { deadline_ = nanos_from_now(nanos); }

void RunLoop::end_when(std::function<bool()> condition) {
  end_condition_ = std::move(condition);
  condition_due_ = 0;
}

void RunLoop::end_with(std::vector<int> tasks) {
  if (command_ || tasks.empty()) return;
  end_when([tasks = std::move(tasks)] { return std::all_of(tasks.begin(), tasks.end(), watched_task_has_ended); });
}

void RunLoop::after(uint64_t delay_nanos, Action action) {
  timers_.push_back({nanos_from_now(delay_nanos), 0, std::move(action)});
}

void RunLoop::every(uint64_t period_nanos, Action action, std::optional<uint64_t> first_delay_nanos) {
  timers_.push_back({nanos_from_now(first_delay_nanos.value_or(period_nanos)), period_nanos, std::move(action)});
}

void RunLoop::take_signals() {
  while (const std::optional<int> signal = signals_.take()) {
    if (*signal == SIGCHLD) continue;  // it serves only to wake us
    if (*signal == SIGUSR2) {
      snapshot_requested_ = true;
      continue;
    }
    if (*signal == SIGINT || *signal == SIGQUIT) ++keyboard_signals_;
    if (ending_signal_ == 0) ending_signal_ = *signal;
  }
}

bool RunLoop::interrupted() {
  take_signals();
  return ending_signal_ != 0;
}

bool RunLoop::take_snapshot_request() {
  const bool requested = snapshot_requested_;
  snapshot_requested_ = false;
  return requested;
}

bool RunLoop::has_ended() {
  if (interrupted() || end_requested_) return true;
  if (command_ && command_->try_wait()) return true;
  const uint64_t now = monotonic_nanos();
  if (now >= condition_due_) {
    condition_due_ = now + kConditionPeriod;
    end_requested_ = end_condition_();
  }
  return end_requested_ || now >= deadline_;
}

Status RunLoop::sleep(const std::vector<int>& descriptors, uint64_t timeout_nanos) {
  constexpr size_t kOutputSlot = 1;
  constexpr size_t kFirstDescriptorSlot = 2;
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {output_, 0, 0}};
  for (const int fd : descriptors) watched.push_back({fd, POLLIN, 0});
  if (SONDE_TRY(poll_for(watched, timeout_nanos)) == 0) return {};

  // The ring of a CPU that has never been online always polls as an error, and would keep us from sleeping.
  const auto is_in_error = [](const pollfd& entry) { return (entry.revents & POLLERR) != 0; };
  const auto sound_end = std::remove_if(watched.begin() + kFirstDescriptorSlot, watched.end(), is_in_error);
  if (sound_end != watched.end()) {
    watched.erase(sound_end, watched.end());
    SONDE_TRY(poll_for(watched, timeout_nanos));
  }
  if (is_in_error(watched[kOutputSlot])) end_requested_ = true;
  return {};
}

void RunLoop::pace() {
  const uint64_t rest = nanos_until(last_wake_ + options_.shortest_round_nanos);
  if (rest > 0) std::this_thread::sleep_for(std::chrono::nanoseconds(rest));
  last_wake_ = monotonic_nanos();
}

Status RunLoop::run_due_timers() {
  for (auto timer = timers_.begin(); timer != timers_.end() && !end_requested_;) {
    const uint64_t now = monotonic_nanos();
    if (now < timer->due) {
      ++timer;
    } else if (timer->period == 0) {
      const Action action = std::move(timer->action);
      timer = timers_.erase(timer);
      SONDE_TRY(action());
    } else {
      const uint64_t missed_beats = (now - timer->due) / timer->period;
      timer->due += (missed_beats + 1) * timer->period;
      SONDE_TRY(timer->action());
      ++timer;
    }
  }
  return {};
}

Result<bool> RunLoop::wait(const std::vector<int>& descriptors, uint64_t timeout_nanos) {
  if (has_ended()) return false;
  uint64_t wake_at = std::min(deadline_, condition_due_);
  for (const Timer& timer : timers_) wake_at = std::min(wake_at, timer.due);
  if (timeout_nanos > 0 && !snapshot_requested_) {
    SONDE_TRY(sleep(descriptors, std::min(timeout_nanos, nanos_until(wake_at))));
    pace();
  }
  SONDE_TRY(run_due_timers());
  return !has_ended();
}

bool RunLoop::command_exits_within(uint64_t nanos) {
  const uint64_t end = nanos_from_now(nanos);
  const unsigned keyboard_signals_before = keyboard_signals_;
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}};
  while (!command_->try_wait()) {
    const uint64_t rest = nanos_until(end);
    if (rest == 0 || keyboard_signals_ != keyboard_signals_before) return false;
    // SIGCHLD may go to a thread that does not block it, so look again now and then. Unable to wait, we give up.
    if (!poll_for(watched, std::min(rest, kConditionPeriod))) return false;
    take_signals();
  }
  return true;
}

int RunLoop::fatal_signal() const {
  if (ending_signal_ != 0) return ending_signal_;
  return command_ && !has_stopped_command_ ? command_->fatal_signal() : 0;
}

int RunLoop::finish(const Console& console) {
  if (!command_) return 0;
  const bool by_user = interrupted();
  if (command_exits_within(by_user ? kTimeToActOnCtrlC : 0)) return command_->wait();
  const bool forwards = by_user && options_.forwards_signal;
  has_stopped_command_ = true;
  command_->send(forwards ? ending_signal_ : SIGTERM);
  if (!command_exits_within(options_.grace_nanos)) {
    console.warn(fmt::format("the command did not end on {}, so it was killed", forwards ? "that signal" : "SIGTERM"));
    command_->send(SIGKILL);
  }
  const int status = command_->wait();
  return by_user ? status : 0;
}

}  // namespace sonde
