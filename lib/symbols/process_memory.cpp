#include "process_memory.h"

#include "sonde/base/process.h"

namespace sonde::symbols {

std::string ProcessMemory::page(uint64_t start) const {
  constexpr size_t kMostCopies = 1024;
  std::string bytes(kPageSize, '\0');
  const bool was_read = read_process_memory(pid_, start, bytes.data(), kPageSize) == kPageSize;
  const std::lock_guard lock(mutex_);
  if (!was_read) {
    const auto copy = copies_.find(start);
    return copy == copies_.end() ? "" : copy->second;
  }
  if (copies_.size() >= kMostCopies) copies_.clear();
  copies_[start] = bytes;
  return bytes;
}

}  // namespace sonde::symbols
