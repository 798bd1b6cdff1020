// Counts events over runs of a command, or over a stretch of time, into a table for stat to print.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/control.h"
#include "sonde/base/run_loop.h"
#include "sonde/capture/choice.h"
#include "sonde/capture/event_set.h"
#include "sonde/probe/events.h"
#include "sonde/stat/counts.h"
#include "sonde/stat/rows.h"

namespace sonde::counting {

struct CountOptions {
  capture::EventChoice events;
  capture::TargetChoice target;
  int detail = 0;
  bool no_events = false;
  RowOptions rows;
  std::vector<std::string> each_cgroup;  // names, or patterns for them: every event is counted in each
  std::string control;                   // see ControlChannel
  bool starts_disabled = false;          // until that says otherwise
  // Each is 0 for none.
  uint64_t interval_nanos = 0;
  uint64_t delay_nanos = 0;
  uint64_t timeout_nanos = 0;
  uint64_t most_intervals = 0;

  capture::Kernel kernel;
  capture::EventSources sources = capture::host_event_sources();
};

class CountSession {
 public:
  using IntervalHandler = std::function<Status(const Table&)>;

  CountSession(CountOptions options, std::vector<std::string> command, const Console& console, RunLoop loop,
               ControlChannel control);

  // One run, which is added to table(). Returns the command's exit status.
  Result<int> run(const IntervalHandler& on_interval);

  const Table& table() const { return table_; }
  bool interrupted() { return loop_.interrupted(); }
  // Of the last run: see RunLoop::fatal_signal().
  int fatal_signal() const { return loop_.fatal_signal(); }
  bool counted_user_space_only() const { return counted_user_space_only_; }
  // What was counted, as perf's heading puts it.
  std::string title() const;

 private:
  struct Moment;
  struct Run;

  Result<std::vector<capture::Event>> choose_events(const capture::Target& target) const;
  Status find_probes();
  Result<capture::Target> choose_target() const;
  Result<capture::EventSet> open(const capture::Target& target);
  Result<Moment> read(const Run& run) const;
  void add_run(const Run& run, const Moment& from, const Moment& to, Table& table) const;
  Status obey(const ControlRequest& request, Run& run);
  Status begin_counting(Run& run);
  Status report_interval(Run& run, const Moment& now) const;
  void add_command_times();

  CountOptions options_;
  std::vector<std::string> command_;
  const Console& console_;
  RunLoop loop_;
  ControlChannel control_;
  std::optional<std::vector<capture::Event>> events_;
  probe::EventProbes probes_;
  Table table_;
  bool counted_user_space_only_ = false;
};

}  // namespace sonde::counting
