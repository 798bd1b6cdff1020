// How a command is ended when the measuring of it stops first.
#pragma once

#include "sonde/base/console.h"
#include "sonde/base/signals.h"
#include "sonde/base/workload.h"

namespace sonde::cmd {

// Sends SIGTERM if the command still runs, and SIGKILL after ten seconds or a further Ctrl-C. `signals` must have
// SIGCHLD. Returns its exit status, or 0 where a limit of ours ended it rather than the user (`interrupted`).
int end_workload(Workload& workload, SignalWatcher& signals, bool interrupted, const Console& console);

}  // namespace sonde::cmd
