// Counts events over runs of a command, or over a stretch of time, into a table for stat to print.
#pragma once

#include <functional>

#include "sonde/base/console.h"
#include "sonde/base/signals.h"
#include "sonde/base/workload.h"
#include "sonde/capture/event_set.h"
#include "sonde/counts/counts.h"
#include "support/event_options.h"

namespace sonde::cmd {

struct CountOptions {
  EventOptions events;
  TargetOptions target;
  int detail = 0;
  bool no_events = false;
  bool per_cpu = false;
  bool scale = true;
  uint64_t interval_nanos = 0, delay_nanos = 0, timeout_nanos = 0;
  uint64_t most_intervals = 0;
};

class CountSession {
 public:
  using IntervalHandler = std::function<Status(const counts::Table&)>;

  CountSession(const CountOptions& options, std::vector<std::string> command, const Console& console,
               SignalWatcher signals);

  // One run, which is added to table(). Returns the command's exit status.
  Result<int> run(const IntervalHandler& on_interval);

  const counts::Table& table() const { return table_; }
  bool interrupted() const { return interrupted_; }
  bool counted_user_space_only() const { return counted_user_space_only_; }
  // What was counted, as perf's heading puts it.
  std::string title() const;

 private:
  struct Run;

  Result<std::vector<capture::Event>> choose_events(const capture::Target& target) const;
  void make_rows(const capture::EventSet& set);
  Status add_readings(Run& run, std::vector<capture::Reading>& since, uint64_t nanos, counts::Table& table) const;
  Status wait_for_end(Run& run, const IntervalHandler& on_interval);
  Status report_interval(Run& run, const IntervalHandler& on_interval);

  const CountOptions& options_;
  std::vector<std::string> command_;
  const Console& console_;
  SignalWatcher signals_;
  capture::EventSources sources_;
  std::optional<std::vector<capture::Event>> events_;
  std::vector<size_t> row_events_;  // the event of each row
  counts::Table blank_, table_;
  bool interrupted_ = false;
  bool counted_user_space_only_ = false;
};

}  // namespace sonde::cmd
