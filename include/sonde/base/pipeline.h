// Work that is made in order, done on every core, and used in order again, so that the result does not depend on the
// number of threads.
#pragma once

#include <functional>

#include "sonde/base/parallel.h"

namespace sonde {

struct PipelineSize {
  explicit PipelineSize(unsigned worker_limit = worker_count())
      : workers(worker_limit), slots(workers == 1 ? 1 : 2 * workers + 2) {}

  unsigned workers;  // threads at most; they start as there is work for them
  unsigned slots;    // jobs in hand at once, each of which has the caller's buffers of that number to itself
};

// Each job passes through these three. Any two stages may run at once, on different jobs.
struct PipelineStages {
  // Makes the next job, one at a time. False where there is none.
  std::function<bool(unsigned slot)> fill;
  // Runs on many threads at once. Each worker meets its jobs in the order in which they were made.
  std::function<void(unsigned slot, unsigned worker)> work;
  // Gets the jobs one at a time, in that order too. False stops the pipeline.
  std::function<bool(unsigned slot)> commit;
};

void run_pipeline(PipelineSize size, const PipelineStages& stages);

}  // namespace sonde
