#include "sonde/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/base/thread.h"

namespace sonde {

unsigned worker_count() {
  constexpr unsigned kMostWorkers = 256;
  if (const auto asked = parse_integer<unsigned>(environment("SONDE_THREADS")))
    return std::clamp(*asked, 1U, kMostWorkers);
  cpu_set_t allowed;
  const bool known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return std::clamp<unsigned>(known ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency(), 1, kMostWorkers);
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t index = next.fetch_add(1); index < count; index = next.fetch_add(1)) work(index);
  };
  std::vector<std::jthread> helpers;
  for (size_t threads = std::min<size_t>(worker_count(), count); threads > 1; --threads) {
    helpers.push_back(start_thread(drain));
    if (!helpers.back().joinable()) break;
  }
  drain();
}

void parallel_runs(size_t count, const std::function<void(size_t, size_t)>& work) {
  constexpr size_t kRun = 2048;
  parallel_for((count + kRun - 1) / kRun, [&](size_t run) { work(run * kRun, std::min(count, (run + 1) * kRun)); });
}

}  // namespace sonde
