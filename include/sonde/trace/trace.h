// `sonde trace`: system calls and other events as they happen, and a summary of the calls.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/record/options.h"
#include "sonde/trace/summary.h"

namespace sonde::trace {

struct LineStyle {
  bool json = false;
  bool shows_comm = true;
  bool absolute_times = false;
  bool kernel_frames = false;  // in the stacks of system calls
  size_t most_frames = SIZE_MAX;
  uint64_t most_lines = UINT64_MAX;
};

struct TraceOptions {
  // A value of -e: names of system calls, and events, which go to `recorder`.
  void add_selection(std::string_view list);

  record::RecorderOptions recorder;
  std::vector<std::string> calls;
  std::optional<bool> traces_calls;  // by default, unless only events are named
  std::vector<int> ignored_pids;
  uint64_t least_duration = 0;
  bool only_failures = false;
  bool shows = true, summarises = false;
  LineStyle lines;
  SummaryStyle summary;
  std::string output;  // by default standard error, or for JSON standard output
};

// What the kernel is to be told.
Result<CallSettings> plan_calls(const TraceOptions& options, const CallTable& table);

// Returns the command's exit status.
Result<int> run_trace(TraceOptions options, const std::vector<std::string>& command, Console& console);

}  // namespace sonde::trace
