// Whom to observe, and the threads and CPUs that this comes to.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <map>
#include "sonde/base/notice.h"
#include "sonde/base/result.h"

namespace sonde::capture {

// With no tasks named, the target is everything that runs on `cpus`.
struct Target {
  std::vector<int> cpus;  // empty for all
  std::vector<int> pids;
  std::vector<int> tids;
  std::optional<uid_t> uid;
  pid_t child = -1;  // a Workload that has not been released yet
  bool inherit = true;
  bool descendants = false;  // of `pids`: those that are there already

  bool every_thread = false;  // of the system, each by itself

  bool attaches() const { return !pids.empty() || !tids.empty() || uid || every_thread; }
  bool system_wide() const { return !attaches() && child < 0; }
};

struct Thread {
  int pid;
  int tid;
  bool operator==(const Thread&) const = default;
  bool operator<(const Thread& other) const { return pid != other.pid ? pid < other.pid : tid < other.tid; }
};

// The target's threads as of now, sorted. For a system-wide target, every thread there is.
Result<std::vector<Thread>> list_threads(const Target& target);
// What to say where the target's processes have children that it does not cover. It reads all of /proc.
std::vector<Notice> notices_of_target(const Target& target);
// False once every process and thread that was named with -p and -t has exited.
bool is_alive(const Target& target);
// The value of a line of /proc/TID/status, or "" where the thread has gone.
std::string status_field(int tid, std::string_view field);
// A user name or number.
Result<uid_t> parse_user(std::string_view text);
// The folder of a cgroup, in the hierarchy that has the perf_event controller.
Result<std::string> cgroup_folder(const std::string& name);
// The ids of all cgroups there, by their paths from its root, which is "/".
Result<std::map<std::string, uint64_t>> list_cgroups();

}  // namespace sonde::capture
