// The filters that report, script and the exports share. An empty list lets everything through.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/replay/frames.h"

namespace sonde::replay {

struct TimeRange {
  uint64_t first = 0, last = UINT64_MAX;
};

// perf's --time: "START,STOP" in seconds with either left out, several of those with spaces between, or slices of
// the recording such as "10%/2" and "0%-10%,30%-40%".
Result<std::vector<TimeRange>> parse_time_ranges(std::string_view text, const TimeRange& recording);

struct Filter {
  std::vector<std::string> comms, objects, symbols;
  std::vector<int> pids, tids, cpus;
  std::vector<TimeRange> times;
  // These are for the rows of a table alone.
  std::string symbol_part;
  bool hides_kernel = false, hides_user = false;

  bool admits_moment(int cpu, uint64_t time) const;
  bool admits_thread(int pid, int tid, std::string_view comm) const;
  bool admits_code(const symbols::Object& object, std::string_view function) const;
  bool admits_function(const Function& function) const;
  bool selects_moments() const { return !cpus.empty() || !times.empty(); }
  bool selects_threads() const { return !comms.empty() || !pids.empty() || !tids.empty(); }
  bool selects_functions() const {
    return !objects.empty() || !symbols.empty() || !symbol_part.empty() || hides_kernel || hides_user;
  }
  bool selects_any() const { return selects_moments() || selects_threads() || selects_functions(); }
};

}  // namespace sonde::replay
