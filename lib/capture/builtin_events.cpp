#include "builtin_events.h"

#include <strings.h>

namespace sonde::capture {
namespace {

constexpr unsigned kCacheOperationShift = 8;
constexpr unsigned kCacheResultShift = 16;

void add_cache_events(std::vector<BuiltinEvent>& events) {
  struct Cache {
    const char* name;
    uint8_t id;
    bool stores;
    bool prefetches;
  };
  constexpr Cache kCaches[] = {
      {"L1-dcache", PERF_COUNT_HW_CACHE_L1D, true, true}, {"L1-icache", PERF_COUNT_HW_CACHE_L1I, false, true},
      {"LLC", PERF_COUNT_HW_CACHE_LL, true, true},        {"dTLB", PERF_COUNT_HW_CACHE_DTLB, true, true},
      {"iTLB", PERF_COUNT_HW_CACHE_ITLB, false, false},   {"branch", PERF_COUNT_HW_CACHE_BPU, false, false},
      {"node", PERF_COUNT_HW_CACHE_NODE, true, true}};
  for (const Cache& cache : kCaches) {
    const auto add = [&](uint8_t operation, std::string_view one, std::string_view many) {
      const CacheConfig accesses{cache.id, operation, PERF_COUNT_HW_CACHE_RESULT_ACCESS};
      const CacheConfig misses{cache.id, operation, PERF_COUNT_HW_CACHE_RESULT_MISS};
      events.push_back({fmt::format("{}-{}", cache.name, many), "", PERF_TYPE_HW_CACHE, accesses.encode()});
      events.push_back({fmt::format("{}-{}-misses", cache.name, one), "", PERF_TYPE_HW_CACHE, misses.encode()});
    };
    add(PERF_COUNT_HW_CACHE_OP_READ, "load", "loads");
    if (cache.stores) add(PERF_COUNT_HW_CACHE_OP_WRITE, "store", "stores");
    if (cache.prefetches) add(PERF_COUNT_HW_CACHE_OP_PREFETCH, "prefetch", "prefetches");
  }
}

}  // namespace

std::vector<BuiltinEvent> builtin_events() {
  constexpr uint32_t kHardware = PERF_TYPE_HARDWARE;
  constexpr uint32_t kSoftware = PERF_TYPE_SOFTWARE;
  std::vector<BuiltinEvent> events = {
      {"cpu-cycles", "cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES},
      {"instructions", "", kHardware, PERF_COUNT_HW_INSTRUCTIONS},
      {"cache-references", "", kHardware, PERF_COUNT_HW_CACHE_REFERENCES},
      {"cache-misses", "", kHardware, PERF_COUNT_HW_CACHE_MISSES},
      {"branch-instructions", "branches", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
      {"branch-misses", "", kHardware, PERF_COUNT_HW_BRANCH_MISSES},
      {"bus-cycles", "", kHardware, PERF_COUNT_HW_BUS_CYCLES},
      {"stalled-cycles-frontend", "idle-cycles-frontend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
      {"stalled-cycles-backend", "idle-cycles-backend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
      {"ref-cycles", "", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES},
      {"cpu-clock", "", kSoftware, PERF_COUNT_SW_CPU_CLOCK},
      {"task-clock", "", kSoftware, PERF_COUNT_SW_TASK_CLOCK},
      {"page-faults", "faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS},
      {"context-switches", "cs", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES},
      {"cpu-migrations", "migrations", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS},
      {"minor-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN},
      {"major-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
      {"alignment-faults", "", kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS},
      {"emulation-faults", "", kSoftware, PERF_COUNT_SW_EMULATION_FAULTS},
      {"dummy", "", kSoftware, PERF_COUNT_SW_DUMMY},
      {"bpf-output", "", kSoftware, PERF_COUNT_SW_BPF_OUTPUT},
      {"cgroup-switches", "", kSoftware, PERF_COUNT_SW_CGROUP_SWITCHES},
  };
  add_cache_events(events);
  return events;
}

std::optional<BuiltinEvent> find_builtin_event(std::string_view name) {
  const auto is = [&](const std::string& known) {
    return !known.empty() && known.size() == name.size() && ::strncasecmp(known.c_str(), name.data(), name.size()) == 0;
  };
  for (BuiltinEvent& event : builtin_events())
    if (is(event.name) || is(event.alias)) return std::move(event);
  return std::nullopt;
}

CacheConfig CacheConfig::decode(uint64_t config) {
  return {static_cast<uint8_t>(config), static_cast<uint8_t>(config >> kCacheOperationShift),
          static_cast<uint8_t>(config >> kCacheResultShift)};
}

uint64_t CacheConfig::encode() const {
  return cache | (uint64_t{operation} << kCacheOperationShift) | (uint64_t{result} << kCacheResultShift);
}

Event software_event(std::string name, uint64_t config) {
  Event event{std::move(name)};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = config;
  return event;
}

}  // namespace sonde::capture
