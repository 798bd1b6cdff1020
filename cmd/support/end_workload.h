// When measuring stops, and how a command that outlasts it is ended.
#pragma once

#include "sonde/base/console.h"
#include "sonde/base/signals.h"
#include "sonde/base/workload.h"

namespace sonde::cmd {

// SIGINT, SIGTERM, and SIGHUP unless we were started with nohup.
bool asks_to_stop(int signal);

// Sends SIGTERM if the command still runs, and SIGKILL after ten seconds or a further Ctrl-C. `signals` must have
// SIGCHLD. Returns its exit status, or 0 where a limit of ours ended it rather than the user (`interrupted`).
int end_workload(Workload& workload, SignalWatcher& signals, bool interrupted, const Console& console);

}  // namespace sonde::cmd
