// Spreading work over cores. Callers keep their output independent of the thread count.
#pragma once

#include <cstddef>
#include <functional>

namespace sonde {

// SONDE_THREADS, else the CPUs that we may run on.
unsigned worker_count();

// Calls `work(index)` for each index below `count`, on up to worker_count() threads, and waits.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

}  // namespace sonde
