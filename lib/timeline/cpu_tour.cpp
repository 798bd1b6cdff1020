#include "cpu_tour.h"

#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <future>

#include "sonde/base/haste.h"
#include "sonde/base/thread.h"

namespace sonde::timeline {
namespace {

void visit_each(const cpu_set_t& cpus) {
  // Without this the thread waits for its turn, which only takes longer.
  run_in_real_time(::sched_get_priority_max(SCHED_FIFO)).take();
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    ::sched_setaffinity(0, sizeof one, &one);  // it returns there, or fails where the CPU has gone
  }
}

}  // namespace

void cause_a_switch_on_each_cpu() {
  constexpr std::chrono::milliseconds kPatience{200};
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  std::promise<void> done, may_end;
  const std::future<void> is_done = done.get_future(), has_leave = may_end.get_future();
  std::jthread visitor = start_thread([&] {
    visit_each(allowed);
    done.set_value();
    has_leave.wait();  // so that its id stays its own while it may be moved
  });
  if (!visitor.joinable()) return;
  // A real-time thread of the highest priority never gives way, so ours is called back from there.
  while (is_done.wait_for(kPatience) == std::future_status::timeout)
    ::pthread_setaffinity_np(visitor.native_handle(), sizeof allowed, &allowed);
  may_end.set_value();
}

}  // namespace sonde::timeline
