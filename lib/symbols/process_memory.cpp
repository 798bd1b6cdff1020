#include "process_memory.h"

#include <sys/uio.h>

namespace sonde::symbols {

std::string ProcessMemory::page(uint64_t start) const {
  constexpr size_t kMostCopies = 1024;
  std::string bytes(kPageSize, '\0');
  const iovec here{bytes.data(), kPageSize};
  const iovec there{reinterpret_cast<void*>(start), kPageSize};
  const bool was_read = ::process_vm_readv(pid_, &here, 1, &there, 1, 0) == static_cast<ssize_t>(kPageSize);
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
