// Whose a sample is: the labels that follow from its process and its cgroup, and those that the user gives.
#pragma once

#include <string>
#include <string_view>

#include "sonde/base/result.h"
#include "sonde/profile/labels.h"

namespace sonde::agent {

// Each is empty where there is none.
struct Owner {
  // A process of a service is named for that, and any other for itself.
  std::string_view service() const;

  std::string_view process, cgroup, unit, container;
  bool is_kernel = false;
};

// The views are of the arguments. `process` is the name of its first thread.
Owner owner_of(std::string_view process, std::string_view cgroup, bool is_kernel_thread);
// The path in the hierarchy that systemd manages, from the text of /proc/PID/cgroup.
std::string_view cgroup_in(std::string_view text);

// The longest value that Pyroscope takes by default.
constexpr size_t kLongestLabelValue = 2048;
// KEY=VALUE, within the rules of Prometheus, which both stores have.
Result<profile::Label> parse_users_label(std::string_view text);

}  // namespace sonde::agent
