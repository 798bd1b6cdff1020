// What stat works out from counter readings: scaled counts, their spread over runs, and derived figures.
#pragma once

#include <linux/perf_event.h>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Not `sonde::stat`, which would hide the C library's struct and function of that name.
namespace sonde::counting {

// The mean of some runs, and how far to trust it.
class Spread {
 public:
  void add(double value);
  size_t runs() const { return runs_; }
  double mean() const { return mean_; }
  // The standard deviation of the mean; 0 for a single run.
  double error() const;
  double error_percent() const { return mean_ == 0 ? 0 : 100 * error() / mean_; }

 private:
  size_t runs_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // the sum of the squared distances from the mean
};

// An event's counters in one run or interval.
struct Total {
  // A counter that had the hardware for part of its time is scaled up to the whole, unless `scale` is false.
  void add(uint64_t count, uint64_t enabled_nanos, uint64_t running_nanos, bool scale = true);

  double value = 0;
  uint64_t enabled = 0;
  uint64_t running = 0;
};

// The events that derived figures are made from.
enum class Role {
  kOther,
  kClock,
  kCycles,
  kInstructions,
  kBranches,
  kBranchMisses,
  kCacheReferences,
  kCacheMisses,
  kFrontendStalls,
  kBackendStalls,
  kCacheLoads,
  kCacheLoadMisses
};

struct Metric {
  double value;
  std::string unit;  // starts with "%" for a share
};

// One line of the output.
struct Count {
  std::string event;
  std::string unit;
  std::string cgroup;
  std::string place;      // "0", "S0-D0-C1" or "bash-12", as the table is divided; empty for the whole
  size_t place_cpus = 0;  // how many CPUs have it there
  std::string core_type;
  perf_event_attr attr{};
  double scale = 1;
  bool supported = true;
  Role role = Role::kOther;
  uint64_t cache = 0;  // which cache, for kCacheLoads and kCacheLoadMisses
  uint64_t scope = 0;  // a ratio is made only of counts with one scope: the same privilege levels

  // A run in which it never had a counter adds to the times, but is no evidence of the value.
  void add_run(const Total& total);
  bool counted() const { return supported && value.runs() > 0; }
  double running_percent() const { return enabled.mean() > 0 ? 100 * running.mean() / enabled.mean() : 100; }

  Spread value, enabled, running;
};

enum class Aggregation { kGlobal, kCpu, kThread, kCore, kCache, kCluster, kDie, kSocket, kNode };

struct Table {
  Aggregation aggregation = Aggregation::kGlobal;
  std::vector<Count> counts;
  Spread elapsed;  // seconds
  std::vector<double> elapsed_by_run;
  std::optional<Spread> user, system;  // the command's
  std::optional<double> timestamp;     // seconds; set for an interval

  std::optional<Metric> metric(const Count& count) const;
};

}  // namespace sonde::counting
