// Counts events over runs of a command, or over a stretch of time, into a table for stat to print.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/run_loop.h"
#include "sonde/capture/choice.h"
#include "sonde/capture/event_set.h"
#include "sonde/stat/counts.h"

namespace sonde::counting {

struct CountOptions {
  capture::EventChoice events;
  capture::TargetChoice target;
  int detail = 0;
  bool no_events = false;
  bool per_cpu = false;
  bool scale = true;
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

  CountSession(CountOptions options, std::vector<std::string> command, const Console& console, RunLoop loop);

  // One run, which is added to table(). Returns the command's exit status.
  Result<int> run(const IntervalHandler& on_interval);

  const Table& table() const { return table_; }
  bool interrupted() { return loop_.interrupted(); }
  bool counted_user_space_only() const { return counted_user_space_only_; }
  // What was counted, as perf's heading puts it.
  std::string title() const;

 private:
  struct Run;

  Result<std::vector<capture::Event>> choose_events(const capture::Target& target) const;
  Status make_rows(const capture::EventSet& set);
  Status add_readings(const capture::EventSet& set, std::vector<capture::Reading>& since, uint64_t nanos,
                      Table& table) const;
  Status begin_counting(Run& run);
  Status report_interval(Run& run) const;
  void add_command_times();

  CountOptions options_;
  std::vector<std::string> command_;
  const Console& console_;
  RunLoop loop_;
  std::optional<std::vector<capture::Event>> events_;
  std::vector<size_t> row_events_;  // the event of each row
  Table blank_;
  Table table_;
  bool counted_user_space_only_ = false;
};

}  // namespace sonde::counting
