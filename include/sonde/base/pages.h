// Advice to the kernel about memory. Nothing but speed and size depends on it, so that it can fail does not matter.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/base/file.h"

namespace sonde {

constexpr uint64_t kHugePage = uint64_t{2} << 20;

// Reserves room for a large table that is about to be filled and read at random. In huge pages that takes far fewer
// faults, and far fewer walks of the page tables.
template <typename T>
void reserve_large(std::vector<T>& values, size_t count) {
  values.reserve(count);
  const auto start = reinterpret_cast<uintptr_t>(values.data());
  const uint64_t first = align_up(start, kHugePage);
  const uint64_t end = (start + count * sizeof(T)) / kHugePage * kHugePage;
  if (first < end) ::madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
}

// Gives back the memory of a mapped file, whose bytes are mapped in again when touched. `from` must start a page.
inline void drop_pages(const Mapping& mapping, uint64_t from, uint64_t to) {
  if (from < to) ::madvise(mapping.data() + from, to - from, MADV_DONTNEED);
}
inline void drop_pages(const Mapping& mapping) { drop_pages(mapping, 0, mapping.size()); }

}  // namespace sonde
