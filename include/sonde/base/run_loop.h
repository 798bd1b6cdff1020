// The one loop of every command that observes something. It sleeps on descriptors and timers, and decides when the
// run ends: at a signal, at a deadline, or with the command or processes being watched.
//
//   RunLoop loop = SONDE_TRY(RunLoop::create(command));   // the command is forked, and held
//   ...attach to loop.command_pid()...
//   SONDE_TRY(loop.start());                              // the command runs
//   while (SONDE_TRY(loop.wait(descriptors))) ...;
//   return loop.finish(console);                          // its exit status
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/signals.h"
#include "sonde/base/workload.h"

namespace sonde {

using Environment = std::vector<std::pair<std::string, std::string>>;  // names and values

struct RunLoopOptions {
  // A command that outlasts an interrupted run gets the signal that came, and not SIGTERM.
  bool forwards_signal = false;
  // SIGUSR2 is kept for take_snapshot_request(), and does not kill us.
  bool takes_snapshot_requests = false;
  // For a run whose own result goes to standard output: the command's goes to standard error.
  bool diverts_command_output = false;
  // wait() returns no more often than this, unless its timeout is 0. Older kernels wake a reader of tracefs for every
  // event, and that waking is itself an event.
  uint64_t shortest_round_nanos = 0;
  uint64_t grace_nanos = Workload::kGraceNanos;
  Environment environment;  // for the command, on top of ours
};

class RunLoop {
 public:
  static constexpr uint64_t kForever = UINT64_MAX;
  // A failure is returned by the wait() that ran it.
  using Action = std::function<Status()>;

  // From here on SIGINT, SIGTERM, SIGQUIT and SIGHUP (unless under nohup) only end the run. Create it before any
  // thread, which must inherit that, and before anything that the forked command should not share.
  static Result<RunLoop> create(const std::vector<std::string>& command = {}, const RunLoopOptions& options = {});
  // After finish(), begins another run with no timers and no limits. An interruption still holds.
  Status prepare_next(const std::vector<std::string>& command);

  std::optional<int> command_pid() const;
  // Releases the command, if there is one. The run ends after `duration_nanos`, unless that is 0.
  Status start(uint64_t duration_nanos = 0);

  void end_now() { end_requested_ = true; }
  void end_after(uint64_t nanos);
  // The condition is tested twenty times a second.
  void end_when(std::function<bool()> condition);
  // Where there is no command, ends the run once all these processes or threads have exited.
  void end_with(std::vector<int> tasks);
  // Ends the run when nobody reads this pipe any more.
  void end_with_reader_of(int fd) { output_ = fd; }

  void after(uint64_t delay_nanos, Action action);
  // First after `first_delay_nanos`, or one period. Beats that were missed are skipped, and the rhythm is kept.
  void every(uint64_t period_nanos, Action action, std::optional<uint64_t> first_delay_nanos = std::nullopt);

  // Sleeps until a descriptor is readable, a timer is due, a signal comes or the time is up, and runs the timers that
  // are due. False once the run has ended. Descriptors below 0, or in error, are passed over.
  Result<bool> wait(const std::vector<int>& descriptors = {}, uint64_t timeout_nanos = kForever);
  // Whether a signal has ended the run. Never waits.
  bool interrupted();
  // Whether SIGUSR2 has come since the last call.
  bool take_snapshot_request();

  // Ends a command that still runs: with a signal, and with SIGKILL after the grace period or a further Ctrl-C.
  // Returns its exit status, or 0 where there is none or a limit of ours, and not the user, cut it short.
  int finish(const Console& console);
  // After finish(): the signal that ended the run, or else one that killed the command and was not ours. Or 0.
  int fatal_signal() const;
  // After finish(), where there was a command.
  const rusage& command_usage() const { return command_->usage(); }

 private:
  struct Timer {
    uint64_t due;
    uint64_t period;  // 0 to run once
    Action action;
  };

  RunLoop(SignalWatcher signals, const RunLoopOptions& options) : signals_(std::move(signals)), options_(options) {}
  void take_signals();
  bool has_ended();
  Status sleep(const std::vector<int>& descriptors, uint64_t timeout_nanos);
  void pace();
  Status run_due_timers();
  bool command_exits_within(uint64_t nanos);

  SignalWatcher signals_;
  RunLoopOptions options_;
  std::optional<Workload> command_;
  std::list<Timer> timers_;  // a list, because an action may add to it
  std::function<bool()> end_condition_;
  uint64_t condition_due_ = kForever;
  uint64_t deadline_ = kForever;
  uint64_t last_wake_ = 0;
  int output_ = -1;
  int ending_signal_ = 0;          // the first that came
  unsigned keyboard_signals_ = 0;  // how many of SIGINT and SIGQUIT have come
  bool snapshot_requested_ = false;
  bool end_requested_ = false;
  bool has_stopped_command_ = false;
};

}  // namespace sonde
