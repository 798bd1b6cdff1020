#include "page_releaser.h"

#include <algorithm>
#include <optional>

#include "sonde/base/pages.h"

namespace sonde::perfdata {
namespace {

// A file with no rounds is needed from its start until its end has been read. Past this, it is mapped in twice instead.
constexpr uint64_t kMostKept = uint64_t{12} << 20;

// One fault can map a whole huge page, so pages go in those units.
uint64_t huge_page_of(uint64_t offset) { return offset - offset % kHugePage; }

std::optional<uint64_t> offset_in(const Mapping& mapping, const char* address) {
  const uint64_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mapping.data());
  return offset <= mapping.size() ? std::optional(offset) : std::nullopt;
}

}  // namespace

void PageReleaser::release(const Mapping& mapping, const char* oldest_unused, const char* position) {
  const uint64_t read = offset_in(mapping, position).value_or(mapping.size());
  const uint64_t oldest = offset_in(mapping, oldest_unused).value_or(read);
  // What was handed out since the last call may still be in a worker's hands, so this stays one call behind.
  const uint64_t done = huge_page_of(previous_oldest_);
  drop_pages(mapping, released_, read - std::min(read, oldest) > kMostKept ? huge_page_of(read) : done);
  // A slow worker may have mapped some of the last stretch in again, so it is dropped once more next time.
  released_ = done - std::min(done, kHugePage);
  previous_oldest_ = oldest;
}

}  // namespace sonde::perfdata
