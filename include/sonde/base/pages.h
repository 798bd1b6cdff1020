// Giving back the memory of a mapped file. Its bytes stay valid, and are mapped in again when they are touched.
#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "sonde/base/file.h"

namespace sonde {

// `from` must be the start of a page. This is only advice, so that it can fail does not matter.
inline void drop_pages(const Mapping& mapping, uint64_t from, uint64_t to) {
  if (from < to) ::madvise(mapping.data() + from, to - from, MADV_DONTNEED);
}
inline void drop_pages(const Mapping& mapping) { drop_pages(mapping, 0, mapping.size()); }

}  // namespace sonde
