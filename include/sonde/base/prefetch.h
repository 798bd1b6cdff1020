// Asking for memory ahead of a walk in which each step depends on the last, and which would wait for it at every one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sonde {

// For a walk that has just passed a record of `size` bytes at `record`: fetches as much again, `distance` further on.
// Of large records only the start is wanted, and the next few are guessed to be of the same size.
// It must be inlined: g++ takes a function that only prefetches for one that does nothing, and drops the call.
[[gnu::always_inline]] inline void prefetch_ahead(const char* record, size_t size, size_t distance) {
  constexpr size_t kLine = 64, kMostBytes = 1024, kLargeRecordsAhead = 4;
  const auto ahead = reinterpret_cast<uintptr_t>(record) + (size <= kMostBytes ? distance : kLargeRecordsAhead * size);
  for (size_t offset = 0; offset < std::min(size, kMostBytes); offset += kLine)
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + offset));
}

// Reads a byte of each cache line, which also maps the pages of a file in.
inline void fetch_memory(std::string_view bytes) {
  constexpr size_t kLine = 64;
  const volatile char* start = bytes.data();
  for (size_t offset = 0; offset < bytes.size(); offset += kLine) static_cast<void>(start[offset]);
}

}  // namespace sonde
