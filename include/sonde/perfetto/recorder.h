// Runs a config's data sources from start to end, in this process.
#pragma once

#include <functional>

#include "sonde/base/console.h"
#include "sonde/perfetto/trace_store.h"
#include "sonde/tracefs/run_control.h"

namespace sonde::perfetto {

struct RecorderHooks {
  std::string producer;  // our name and version
  TraceStore::Write write;
  std::function<Status()> on_started;  // every source is running
};

struct Recorded {
  uint64_t events = 0, samples = 0;
};

// The file is whole before tracefs is put back, which is the slower of the two. Losses are reported on the console.
Result<Recorded> record(const Config& config, tracefs::RunControl& control, const RecorderHooks& hooks,
                        const Console& console);

}  // namespace sonde::perfetto
