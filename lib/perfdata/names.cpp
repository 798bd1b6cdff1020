// perf's names for record types and generic events. Each table is indexed by the number that the kernel's ABI,
// or the recorder's file format, has fixed for it.
#include <iterator>
#include <span>

#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {
namespace {

std::string_view name_at(std::span<const std::string_view> names, uint64_t index, std::string_view otherwise) {
  return index < names.size() ? names[index] : otherwise;
}

std::string cache_event_name(uint64_t config) {
  static constexpr std::string_view kCaches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  static constexpr std::string_view kAccesses[] = {"loads", "stores", "prefetches"};
  static constexpr std::string_view kMisses[] = {"load-misses", "store-misses", "prefetch-misses"};
  const auto cache = static_cast<uint8_t>(config);
  const auto operation = static_cast<uint8_t>(config >> 8);
  const bool misses = static_cast<uint8_t>(config >> 16) != PERF_COUNT_HW_CACHE_RESULT_ACCESS;
  return fmt::format("{}-{}", name_at(kCaches, cache, "unknown"),
                     name_at(misses ? kMisses : kAccesses, operation, "unknown"));
}

std::string bare_event_name(const perf_event_attr& attr) {
  static constexpr std::string_view kHardware[] = {
      "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
      "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
  static constexpr std::string_view kSoftware[] = {
      "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
      "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
      "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
  switch (attr.type) {
    case PERF_TYPE_HARDWARE:
      return std::string(name_at(kHardware, attr.config & UINT32_MAX, "unknown-hardware"));
    case PERF_TYPE_SOFTWARE:
      return std::string(name_at(kSoftware, attr.config, "unknown-software"));
    case PERF_TYPE_HW_CACHE:
      return cache_event_name(attr.config);
    case PERF_TYPE_TRACEPOINT:
      return fmt::format("tracepoint-{}", attr.config);
    case PERF_TYPE_RAW:
      return fmt::format("raw {:#x}", attr.config);
    case PERF_TYPE_BREAKPOINT:
      return fmt::format("mem:{:#x}", attr.bp_addr);
    default:
      return fmt::format("pmu-{}/{:#x}/", attr.type, attr.config);
  }
}

}  // namespace

std::string generic_event_name(const perf_event_attr& attr) {
  std::string modifiers;
  const bool by_level = attr.exclude_kernel || attr.exclude_user || attr.exclude_hv;
  if (by_level && !attr.exclude_kernel) modifiers += 'k';
  if (by_level && !attr.exclude_user) modifiers += 'u';
  if (by_level && !attr.exclude_hv) modifiers += 'h';
  modifiers.append(attr.precise_ip, 'p');
  return bare_event_name(attr) + (modifiers.empty() ? "" : ":" + modifiers);
}

std::string_view record_type_name(uint32_t type) {
  static constexpr std::string_view kKernel[] = {"",
                                                 "MMAP",
                                                 "LOST",
                                                 "COMM",
                                                 "EXIT",
                                                 "THROTTLE",
                                                 "UNTHROTTLE",
                                                 "FORK",
                                                 "READ",
                                                 "SAMPLE",
                                                 "MMAP2",
                                                 "AUX",
                                                 "ITRACE_START",
                                                 "LOST_SAMPLES",
                                                 "SWITCH",
                                                 "SWITCH_CPU_WIDE",
                                                 "NAMESPACES",
                                                 "KSYMBOL",
                                                 "BPF_EVENT",
                                                 "CGROUP",
                                                 "TEXT_POKE",
                                                 "AUX_OUTPUT_HW_ID"};
  static constexpr std::string_view kUser[] = {
      "ATTR",         "EVENT_TYPE",     "TRACING_DATA", "BUILD_ID",   "FINISHED_ROUND", "ID_INDEX",    "AUXTRACE_INFO",
      "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",   "CPU_MAP",    "STAT_CONFIG",    "STAT",        "STAT_ROUND",
      "EVENT_UPDATE", "TIME_CONV",      "FEATURE",      "COMPRESSED", "FINISHED_INIT",  "COMPRESSED2", "BPF_METADATA"};
  static constexpr std::string_view kSimpleperf[] = {
      "",          "KERNEL_SYMBOL",    "DSO",          "SYMBOL", "SPLIT", "SPLIT_END", "EVENT_ID",
      "CALLCHAIN", "UNWINDING_RESULT", "TRACING_DATA", "DEBUG"};
  if (type >= kSimpleperfRecords) return name_at(kSimpleperf, type - kSimpleperfRecords, "");
  return type >= kRecordAttr ? name_at(kUser, type - kRecordAttr, "") : name_at(kKernel, type, "");
}

}  // namespace sonde::perfdata
