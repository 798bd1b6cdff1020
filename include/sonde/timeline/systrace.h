// `sonde systrace`: captures kernel events by category, and writes them when the run is over.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/timeline/capture.h"
#include "sonde/timeline/perf_import.h"
#include "sonde/timeline/write.h"

namespace sonde::timeline {

struct SystraceOptions {
  std::string output = "trace.html";
  std::vector<std::string> command;
  uint64_t duration_nanos = 0;  // 0 for as long as the command runs, or five seconds without one
  uint64_t buffer_kb = CaptureOptions::kDefaultBufferKb;
  std::vector<int> pids;
  std::string sched_filter;
  std::vector<std::string> events;  // patterns, as EventCatalog takes them, or names of systems
  SampleSink* samples = nullptr;    // null to take none
  bool no_sched = false, frequency = false, idle = false, load = false, disk = false, workqueue = false, gpu = false;
};

struct ChosenEvents {
  std::vector<std::string> names;
  std::vector<Notice> warnings;  // for each category of which this kernel has nothing
};
// An event that was asked for by name must exist.
Result<ChosenEvents> choose_events(const SystraceOptions& options, const EventCatalog& catalog);

// Returns the command's exit status.
Result<int> run_systrace(const SystraceOptions& options, const TraceWriter& write, const Console& console);

}  // namespace sonde::timeline
