// The generated code of a process that is being recorded. Its samples are unwound a moment after they were taken, by
// when it may have exited, so the last copy of each page is kept. Any thread may use it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <mutex>
#include <string>

namespace sonde::symbols {

class ProcessMemory {
 public:
  static constexpr uint64_t kPageSize = 4096;

  explicit ProcessMemory(int32_t pid) : pid_(pid) {}

  // Empty where it cannot be read, and never could.
  std::string page(uint64_t start) const;

 private:
  int32_t pid_;
  mutable std::mutex mutex_;
  mutable absl::flat_hash_map<uint64_t, std::string> copies_;
};

}  // namespace sonde::symbols
