// What the running system knows about its tasks, including some that have gone.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>

#include "sonde/timeline/trace.h"
#include "sonde/tracefs/mount.h"

namespace sonde::timeline {

class TaskDirectory {
 public:
  // Without tracefs, only the living are known.
  explicit TaskDirectory(std::optional<tracefs::Tracefs> tracefs);

  // An empty Task for one that is unknown.
  Task find(int32_t tid);
  // Forgets what the kernel had remembered, so that tasks that have gone since are found.
  void refresh() { saved_.reset(); }

 private:
  std::optional<tracefs::Tracefs> tracefs_;
  bool proc_has_kernels_ids_;
  std::optional<absl::flat_hash_map<int32_t, Task>> saved_;
};

// The value of a line of /proc/PID/status or /proc/meminfo, such as "Tgid"; empty where there is none.
std::string_view status_value(std::string_view status, std::string_view key);

}  // namespace sonde::timeline
