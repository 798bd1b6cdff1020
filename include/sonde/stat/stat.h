// All of `sonde stat`: counts over one run or several, printed where and how the options say.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "sonde/perfdata/reader.h"
#include "sonde/stat/count_session.h"

namespace sonde::counting {

struct StatOptions {
  CountOptions counting;
  uint64_t repeat = 1;   // 0 for ever
  bool summary = false;  // the totals too, after intervals

  bool hides_summary_mark = false;
  bool lists_runs = false;
  bool clears_screen = false;  // before each interval
  bool syncs = false;          // before each run
  std::string before, after;   // shell commands around each run

  bool json = false;
  std::string separator;
  std::optional<bool> group_digits;  // else as the locale says

  std::string path;  // "-" for standard output; empty for `log_fd`
  bool append = false;
  int log_fd = STDERR_FILENO;

  std::string store;          // a perf.data file for the counts too, or ""
  perfdata::Metadata origin;  // for its header
};

// Prints what a store holds, where and how the options say.
Status report_stored_counts(perfdata::Reader& reader, const StatOptions& options, const Console& console);
// Returns the exit status of the last run that failed, or 0.
Result<int> run_stat(const StatOptions& options, const std::vector<std::string>& command, const Console& console);

}  // namespace sonde::counting
