// The paths of the cgroups that samples give by id. One thread adds them while others look them up.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string>

namespace sonde::replay {

class CgroupNames {
 public:
  void add(uint64_t id, std::string_view path) {
    const std::lock_guard lock(mutex_);
    paths_.try_emplace(id, path);
  }
  // In perf's words where there is none.
  std::string path_of(uint64_t id) const {
    if (id == 0) return "N/A";
    const std::lock_guard lock(mutex_);
    const auto found = paths_.find(id);
    return found == paths_.end() ? "unknown" : found->second;
  }

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<uint64_t, std::string> paths_;
};

}  // namespace sonde::replay
