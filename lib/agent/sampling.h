// Runs one recorder after another into the collector.
//
// A recorder never forgets a function that a runtime has named, and reads the kernel's symbols once. So it is replaced
// when it has named many, when a module has been loaded, and in any case once a day.
#pragma once

#include <functional>

#include "sonde/agent/agent.h"
#include "sonde/agent/collector.h"
#include "sonde/base/run_loop.h"

namespace sonde::agent {

struct Sampling {
  // Until the loop or the target ends. Whatever the outcome, the collector has then had all that was sampled.
  Status run();

  record::RecorderOptions recorder;
  const std::vector<profile::Label>& labels;
  uint64_t interval_nanos;
  RunLoop& loop;
  Collector& collector;
  Metrics& metrics;
  const Console& console;
  std::function<void()> on_start;  // of the first recorder
  std::function<void()> on_round;
};

}  // namespace sonde::agent
