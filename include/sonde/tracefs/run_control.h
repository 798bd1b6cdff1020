// Decides how long a trace runs: until a signal, a deadline, or the end of the command or processes being watched.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/signals.h"
#include "sonde/base/workload.h"

namespace sonde::tracefs {

class RunControl {
 public:
  // From here on SIGINT, SIGTERM, SIGQUIT and SIGHUP only end the run. A command is forked and held. Create this
  // before the Session, whose pipe a held command would otherwise keep open.
  static Result<RunControl> create(const std::vector<std::string>& command);

  std::optional<int> command_pid() const { return command_ ? std::optional(command_->pid()) : std::nullopt; }
  // Releases the command, if there is one. The run ends after `duration` nanoseconds, unless that is 0.
  Status start(uint64_t duration = 0);
  void end_with(std::vector<int> tasks) { tasks_ = std::move(tasks); }
  // Ends the run when nobody reads this pipe any more.
  void end_with_reader_of(int fd) { output_ = fd; }

  // Sleeps until a descriptor is readable, `timeout` nanoseconds pass or the run ends. False once it has ended.
  bool wait(const std::vector<int>& descriptors, uint64_t timeout);
  // Whether one of those signals has come. Never waits.
  bool interrupted();
  // Ends a command that is still running. Returns its status, or 0 where there is none or the run outlasted its use.
  int finish();

 private:
  explicit RunControl(SignalWatcher signals) : signals_(std::move(signals)) {}
  bool ended();

  SignalWatcher signals_;
  std::optional<Workload> command_;
  std::vector<int> tasks_;
  int output_ = -1;
  bool output_closed_ = false;
  uint64_t deadline_ = UINT64_MAX;
  uint64_t last_wake_ = 0;
  int signal_ = 0;
};

}  // namespace sonde::tracefs
