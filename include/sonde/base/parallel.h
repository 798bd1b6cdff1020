// Spreading work over cores. Callers keep their output independent of the thread count.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace sonde {

// SONDE_THREADS, else the CPUs that we may run on.
unsigned worker_count();

// Calls `work(index)` for each index below `count`, on up to worker_count() threads, and waits.
void parallel_for(size_t count, const std::function<void(size_t)>& work);
// The same for work that is too small to be handed out singly: `work(begin, end)` gets runs of thousands.
void parallel_runs(size_t count, const std::function<void(size_t, size_t)>& work);

// `less` must leave no ties, or their order will depend on the thread count.
template <typename T, typename Less = std::less<>>
void parallel_sort(std::vector<T>& values, const Less& less = {}) {
  constexpr size_t kLeastPart = 4096;
  const size_t parts = std::clamp<size_t>(values.size() / kLeastPart, 1, worker_count());
  const auto start = [&](size_t part) { return values.begin() + values.size() * std::min(part, parts) / parts; };
  parallel_for(parts, [&](size_t part) { std::sort(start(part), start(part + 1), less); });
  for (size_t width = 1; width < parts; width *= 2) {
    parallel_for((parts + 2 * width - 1) / (2 * width), [&](size_t pair) {
      const size_t first = pair * 2 * width;
      std::inplace_merge(start(first), start(first + width), start(first + 2 * width), less);
    });
  }
}

}  // namespace sonde
