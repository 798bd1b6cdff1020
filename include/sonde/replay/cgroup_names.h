// The paths of the cgroups that samples give by id. One thread adds them while others look them up.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string>
#include <utility>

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
    if (found != paths_.end()) return found->second;
    const auto old = older_.find(id);
    return old == older_.end() ? "unknown" : paths_.insert(older_.extract(old)).position->second;
  }
  // No record tells of a cgroup's end. So where there is no end of new ones, those that nobody has asked for go.
  void forget_unused() {
    constexpr size_t kManyCgroups = 8192;
    const std::lock_guard lock(mutex_);
    if (paths_.size() >= kManyCgroups) older_ = std::exchange(paths_, {});
  }

 private:
  mutable std::mutex mutex_;
  mutable absl::flat_hash_map<uint64_t, std::string> paths_, older_;
};

}  // namespace sonde::replay
