// Records a command or another target straight into a consumer.
#pragma once

#include <functional>
#include <memory>

#include "sonde/base/console.h"
#include "sonde/record/options.h"
#include "sonde/record/replay_sink.h"

namespace sonde::record {

struct LiveRunOptions {
  RecorderOptions recorder;
  replay::ReplayOptions replay;
  bool diverts_command_output = false;  // to standard error
  // Before the consumer gets anything, with a time that no event precedes; and once all is being recorded.
  std::function<Status(replay::Replay&, uint64_t since)> begin;
  std::function<Status()> on_start;
  // For a terminal, where there is no command and so nothing would be seen to happen.
  std::string_view waiting_note;
};

struct LiveRun {
  std::unique_ptr<ReplaySink> sink;  // has the replay, so it must last as long as the consumer uses that
  int exit_status = 0;               // the command's
};

Result<LiveRun> run_live(replay::Consumer& consumer, LiveRunOptions live, const std::vector<std::string>& command,
                         const Console& console);

}  // namespace sonde::record
