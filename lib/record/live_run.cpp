#include "sonde/record/live_run.h"

#include <unistd.h>

#include "sonde/record/session.h"

namespace sonde::record {

Result<LiveRun> run_live(replay::Consumer& consumer, LiveRunOptions live, const std::vector<std::string>& command,
                         const Console& console) {
  live.replay.live = true;
  LiveRun run;  // outlives the session, whose thread writes to its sink
  Session session = SONDE_TRY(Session::open(std::move(live.recorder), command, console, live.diverts_command_output));
  run.sink = std::make_unique<ReplaySink>(session.recorder().metadata(), std::move(live.replay), consumer);
  SONDE_TRY(live.begin(run.sink->replay(), session.recorder().opened_at()));
  SONDE_TRY(session.start(*run.sink));
  if (live.on_start) SONDE_TRY(live.on_start());
  if (command.empty() && !live.waiting_note.empty() && ::isatty(STDERR_FILENO)) console.note(live.waiting_note);
  run.exit_status = SONDE_TRY(session.run());
  return run;
}

}  // namespace sonde::record
