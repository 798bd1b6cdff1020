// What works on this machine, and how to fix what does not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/base/result.h"

namespace sonde::doctor {

struct TracingFacts {
  size_t tracepoints = 0;
  std::string mount_point;  // empty for a private mount
  std::string tracers;      // with spaces between
  std::optional<Error> filter_refusal;
};

// Each thing is tried where that changes nothing. Settings are read only to explain.
struct Facts {
  // Nothing where the kernel has no such setting.
  std::optional<int64_t> paranoid;
  std::optional<int64_t> kptr_restrict;
  std::optional<int64_t> most_sample_rate;
  bool is_root = false;
  bool is_privileged = false;  // `paranoid` does not bind this user

  // The errno of opening an event for each, or 0.
  int user_space_refusal = 0;
  int kernel_refusal = 0;
  int system_wide_refusal = 0;
  Result<size_t> hardware_events = 0;

  bool has_kallsyms = true;
  bool sees_kernel_addresses = true;
  size_t cpus = 1;
  std::optional<uint64_t> lockable_bytes;  // nothing for no limit
  uint64_t most_descriptors = 0;
  Result<TracingFacts> tracing = TracingFacts();
  bool has_btf = true;
  std::optional<Error> bpf_refusal;
  std::optional<Error> unwinder_refusal;
  bool unwinds_in_kernel_unasked = true;

  bool in_pid_namespace = false;
  bool has_seccomp_filter = false;
  std::optional<double> cpu_quota;  // in CPUs
  std::optional<uint64_t> memory_limit;
};

Facts gather_facts();
// Takes the nearest limits from a process's cgroup upwards. `groups` is the text of its /proc/PID/cgroup.
void read_cgroup_limits(std::string_view groups, const std::string& cgroup_root, Facts& facts);

enum class Verdict { kOk, kLimited, kNo };

struct Finding {
  std::string name;  // stable: scripts select by it
  Verdict verdict;
  std::string detail;
  std::string fix;
};

// Always the same checks, in the same order.
std::vector<Finding> diagnose(const Facts& facts);

void print_findings(const std::vector<Finding>& findings, bool colour, Output& out);
void print_findings_as_json(const std::vector<Finding>& findings, Output& out);

}  // namespace sonde::doctor
