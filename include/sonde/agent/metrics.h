// The agent's own cost and losses, since its start. Any thread may add to them.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace sonde::agent {

struct Metrics {
  using Count = std::atomic<uint64_t>;

  // In Prometheus's text format, with the process's own figures. The table in metrics.cpp says what each is.
  std::string text() const;

  Count samples = 0, lost_samples = 0, lost_task_records = 0, throttles = 0, cut_stacks = 0, unnamed_samples = 0;
  Count renewals = 0, clock_steps = 0;
  Count intervals_written = 0, intervals_dropped = 0, intervals_unwritten = 0, folder_bytes = 0;
  Count pushes_accepted = 0, pushes_failed = 0, pushes_refused = 0, push_intervals_dropped = 0, push_backlog = 0;
  Count scrapes = 0, scrapes_refused = 0;
};

}  // namespace sonde::agent
