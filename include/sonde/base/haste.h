// Has the scheduler prefer the calling thread, for as long as this lives, where the user may ask for that.
#pragma once

#include <sched.h>
#include <sys/resource.h>
#include <cerrno>
#include "sonde/base/result.h"

namespace sonde {

// Puts the calling thread, but none that it starts, under SCHED_FIFO.
inline Status run_in_real_time(int priority) {
  const sched_param wanted{priority};
  if (::sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &wanted) == 0) return {};
  return system_error(errno, "cannot take the real-time priority {}", priority)
      .with_hint("it is from 1 to 99, and needs root or 'ulimit -r'");
}

// Linux keeps a nice value for each thread. Threads that are started meanwhile inherit it.
class Haste {
 public:
  // Where it is refused, the thread is only as prompt as before.
  Haste() { ::setpriority(PRIO_PROCESS, 0, PRIO_MIN); }
  Haste(const Haste&) = delete;
  ~Haste() { ::setpriority(PRIO_PROCESS, 0, usual_); }

 private:
  int usual_ = ::getpriority(PRIO_PROCESS, 0);
};

}  // namespace sonde
