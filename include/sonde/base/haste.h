// Has the scheduler prefer the calling thread, for as long as this lives, where the user may ask for that.
#pragma once

#include <sys/resource.h>

namespace sonde {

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
