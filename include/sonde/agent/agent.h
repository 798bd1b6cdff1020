// All of `sonde agent`.
//
//   recorder -> SampleSink -> Collector -> Writer -> the folder -> Pusher -> Pyroscope
//                                      \-> Endpoints -> whoever scrapes
//
// The writer, the pusher and each connection have threads of their own, and sampling waits for none of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/agent/address.h"
#include "sonde/agent/folder.h"
#include "sonde/agent/push_options.h"
#include "sonde/base/console.h"
#include "sonde/profile/labels.h"
#include "sonde/record/options.h"

namespace sonde::agent {

struct AgentOptions {
  // A prime, so that it is in step with no program's timer.
  static constexpr uint64_t kUsualFrequency = 19;

  record::RecorderOptions recorder{.sampling = {.frequency = kUsualFrequency}};
  std::string folder;
  uint64_t interval_nanos = 10 * kNanosPerSecond;
  uint64_t duration_nanos = 0;  // 0 for no limit
  Keep keep;                    // with no bound, the usual ones
  std::vector<profile::Label> labels;
  PushOptions push;
  std::optional<ListenAddress> listen;
};

Result<uint64_t> parse_interval(std::string_view text);

// Until a signal, the end of the duration, or that of the processes watched. Call it before starting any thread.
Status run_agent(AgentOptions options, const Console& console);

}  // namespace sonde::agent
