#include "sonde/stat/counts.h"

#include <linux/perf_event.h>

#include <cmath>

#include "sonde/base/text.h"

namespace sonde::counting {
namespace {

// The value of the count that has `role` and was taken where `count` was. 0 where there is none.
double partner(const Table& table, const Count& count, Role role) {
  for (const Count& other : table.counts) {
    const bool same_place = other.place == count.place && other.cgroup == count.cgroup;
    const bool same_scope = role == Role::kClock || (other.scope == count.scope && other.core_type == count.core_type &&
                                                     other.cache == count.cache);
    if (other.role == role && other.counted() && same_place && same_scope) return other.value.mean();
  }
  return 0;
}

Metric rate(double per_second) {
  if (per_second > 1e9) return {per_second / 1e9, "G/sec"};
  if (per_second > 1e6) return {per_second / 1e6, "M/sec"};
  return per_second > 1e3 ? Metric{per_second / 1e3, "K/sec"} : Metric{per_second, "/sec"};
}

const char* cache_name(uint64_t cache) {
  switch (cache) {
    case PERF_COUNT_HW_CACHE_L1D:
      return "L1-dcache";
    case PERF_COUNT_HW_CACHE_L1I:
      return "L1-icache";
    case PERF_COUNT_HW_CACHE_LL:
      return "LL-cache";
    case PERF_COUNT_HW_CACHE_DTLB:
      return "dTLB cache";
    case PERF_COUNT_HW_CACHE_ITLB:
      return "iTLB cache";
    case PERF_COUNT_HW_CACHE_BPU:
      return "branch";
    case PERF_COUNT_HW_CACHE_NODE:
      return "node";
    default:
      return "cache";
  }
}

}  // namespace

// Welford's method, which loses no precision to the difference of two large sums.
void Spread::add(double value) {
  ++runs_;
  const double offset = value - mean_;
  mean_ += offset / static_cast<double>(runs_);
  squares_ += offset * (value - mean_);
}

double Spread::error() const { return runs_ < 2 ? 0 : std::sqrt(squares_ / static_cast<double>((runs_ - 1) * runs_)); }

void Total::add(uint64_t count, uint64_t enabled_nanos, uint64_t running_nanos, bool scale) {
  const bool shared = scale && running_nanos > 0 && running_nanos < enabled_nanos;
  value += static_cast<double>(count) *
           (shared ? static_cast<double>(enabled_nanos) / static_cast<double>(running_nanos) : 1);
  enabled += enabled_nanos;
  running += running_nanos;
}

void Count::add_run(const Total& total) {
  if (total.running > 0) value.add(total.value);
  enabled.add(static_cast<double>(total.enabled));
  running.add(static_cast<double>(total.running));
}

std::optional<Metric> Table::metric(const Count& count) const {
  if (!count.counted()) return std::nullopt;
  const double value = count.value.mean();
  const auto ratio = [&](Role role, double factor, std::string unit) -> std::optional<Metric> {
    const double whole = partner(*this, count, role);
    return whole > 0 ? std::optional(Metric{factor * value / whole, std::move(unit)}) : std::nullopt;
  };
  switch (count.role) {
    case Role::kClock:
      return elapsed.mean() > 0 ? std::optional(Metric{value / kNanosPerSecond / elapsed.mean(), "CPUs utilized"})
                                : std::nullopt;
    case Role::kCycles:
      return ratio(Role::kClock, 1, "GHz");
    case Role::kInstructions:
      return ratio(Role::kCycles, 1, "insn per cycle");
    case Role::kBranchMisses:
      return ratio(Role::kBranches, 100, "% of all branches");
    case Role::kCacheMisses:
      return ratio(Role::kCacheReferences, 100, "% of all cache refs");
    case Role::kFrontendStalls:
      return ratio(Role::kCycles, 100, "% frontend cycles idle");
    case Role::kBackendStalls:
      return ratio(Role::kCycles, 100, "% backend cycles idle");
    case Role::kCacheLoadMisses:
      return ratio(Role::kCacheLoads, 100, fmt::format("% of all {} accesses", cache_name(count.cache)));
    default:
      const auto per_second = ratio(Role::kClock, kNanosPerSecond * count.scale, "");
      return per_second ? std::optional(rate(per_second->value)) : std::nullopt;
  }
}

}  // namespace sonde::counting
