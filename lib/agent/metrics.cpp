#include "sonde/agent/metrics.h"

#include <unistd.h>

#include <ctime>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

struct MetricRow {
  std::string_view name;  // a counter's ends in "_total"
  Metrics::Count Metrics::*count;
  std::string_view help;
};

constexpr MetricRow kMetricRows[] = {
    {"samples_total", &Metrics::samples, "Samples taken."},
    {"lost_samples_total", &Metrics::lost_samples, "Samples that the kernel or the agent had no room for."},
    {"lost_task_records_total", &Metrics::lost_task_records, "Lost records of processes and their mappings."},
    {"throttles_total", &Metrics::throttles, "Times that the kernel paused sampling."},
    {"cut_stacks_total", &Metrics::cut_stacks, "Samples whose stacks do not reach their root."},
    {"unnamed_samples_total", &Metrics::unnamed_samples, "Samples taken in code that has no symbol."},
    {"renewals_total", &Metrics::renewals, "Times that the recorder was started anew."},
    {"clock_steps_total", &Metrics::clock_steps, "Steps of the clock."},
    {"intervals_written_total", &Metrics::intervals_written, "Files written."},
    {"intervals_dropped_total", &Metrics::intervals_dropped, "Intervals that could never be written."},
    {"intervals_unwritten", &Metrics::intervals_unwritten, "Intervals that wait in memory for the disk."},
    {"folder_bytes", &Metrics::folder_bytes, "The room that the files take."},
    {"pushes_accepted_total", &Metrics::pushes_accepted, "Profiles that the store took."},
    {"pushes_failed_total", &Metrics::pushes_failed, "Attempts that failed, and are made again."},
    {"pushes_refused_total", &Metrics::pushes_refused, "Profiles that the store refused for good."},
    {"push_intervals_dropped_total", &Metrics::push_intervals_dropped, "Intervals that were gone before their turn."},
    {"push_backlog_intervals", &Metrics::push_backlog, "Files that wait to be pushed."},
    {"scrapes_total", &Metrics::scrapes, "Profiles served."},
    {"scrapes_refused_total", &Metrics::scrapes_refused, "Requests for a profile beyond the limit."},
};

template <typename Number>
std::string metric_lines(std::string_view name, std::string_view help, Number value) {
  const std::string_view type = name.ends_with("_total") ? "counter" : "gauge";
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{0} {3}\n", name, help, type, value);
}

// Under the names that Prometheus's own clients use. A figure that cannot be read is left out.
std::string process_metrics() {
  std::string text;
  if (timespec used{}; ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
    text += metric_lines("process_cpu_seconds_total", "The agent's user and system time.",
                         static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / kNanosPerSecond);
  const std::string sizes = read_trimmed("/proc/self/statm").value_or("");
  std::string_view rest = sizes;
  take_until(rest, ' ');
  if (const auto pages = parse_integer<uint64_t>(take_until(rest, ' ')))
    text += metric_lines("process_resident_memory_bytes", "Its resident memory.", *pages * ::sysconf(_SC_PAGESIZE));
  if (const auto descriptors = list_directory("/proc/self/fd"))
    text += metric_lines("process_open_fds", "Its open descriptors.", descriptors->size());
  return text;
}

}  // namespace

std::string Metrics::text() const {
  std::string text = process_metrics();
  for (const auto& [name, count, help] : kMetricRows)
    text += metric_lines(fmt::format("sonde_agent_{}", name), help, (this->*count).load());
  return text;
}

}  // namespace sonde::agent
