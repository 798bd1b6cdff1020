#include "support/end_workload.h"

#include <poll.h>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::cmd {

bool asks_to_stop(int signal) {
  // A signal that is blocked is delivered to the watcher even where it is ignored.
  struct sigaction action {};
  if (signal == SIGHUP) return ::sigaction(SIGHUP, nullptr, &action) != 0 || action.sa_handler != SIG_IGN;
  return signal == SIGINT || signal == SIGTERM;
}

int end_workload(Workload& workload, SignalWatcher& signals, bool interrupted, const Console& console) {
  const auto exits_within = [&](uint64_t nanos) {
    for (const uint64_t end = monotonic_nanos() + nanos; !workload.try_wait();) {
      pollfd signal{signals.fd(), POLLIN};
      if (monotonic_nanos() >= end || ::poll(&signal, 1, 50) < 0) return false;
      if (signals.take() == SIGINT) return false;
    }
    return true;
  };
  // Ctrl-C reaches the command too, so it gets a moment to act on that.
  if (exits_within(interrupted ? kNanosPerSecond / 4 : 0)) return workload.wait();
  ::kill(workload.pid(), SIGTERM);
  if (!exits_within(10 * kNanosPerSecond)) {
    console.warn("the command did not end on SIGTERM, so it was killed");
    ::kill(workload.pid(), SIGKILL);
  }
  const int status = workload.wait();
  return interrupted ? status : 0;
}

}  // namespace sonde::cmd
