// What to count or sample: perf's event syntax, turned into the kernel's attributes.
#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::capture {

struct Event {
  std::string name;
  perf_event_attr attr{};
  bool follows_leader = false;  // in the group of the event before it
  std::string tracepoint;       // "system/name", its folder in tracefs
  std::string filter;           // for a tracepoint
  std::string cgroup;           // a path below the cgroup mount
  std::vector<int> cpus;        // the only CPUs that have it; empty for all
  std::string unit;             // of a count multiplied by `scale`
  double scale = 1;
  int program = -1;  // the descriptor of a BPF program to run before each sample

  bool levels_chosen = false;  // :u, :k or :h was given, so it must not fall back to user space
  bool most_precise = false;   // :P
  bool per_cpu_only = false;   // it belongs to a CPU, whichever tasks are the target
  bool tracking = false;       // it only follows tasks and maps: it runs from the start, on every CPU
  bool hidden = false;         // it serves the recorder, and is not listed in the recording
  // Its samples are only the stacks of other events' samples. It is always on, and its losses are not counted as
  // theirs.
  bool carries_stacks = false;

  bool is_tracepoint() const { return attr.type == PERF_TYPE_TRACEPOINT; }
  bool is_software(uint64_t config) const { return attr.type == PERF_TYPE_SOFTWARE && attr.config == config; }
  bool is_clock() const { return is_software(PERF_COUNT_SW_CPU_CLOCK) || is_software(PERF_COUNT_SW_TASK_CLOCK); }
};

// The config of a PERF_TYPE_HW_CACHE event has a byte each for the cache, the operation and the result.
struct CacheConfig {
  uint8_t cache = 0;
  uint8_t operation = 0;
  uint8_t result = 0;

  static CacheConfig decode(uint64_t config);
  uint64_t encode() const;
};

Event software_event(std::string name, uint64_t config);

// Where event names are looked up. Tests point these at trees of their own.
struct EventSources {
  std::string pmu_root = "/sys/bus/event_source/devices";
  // Gives the tracefs root. It is called only when a tracepoint is wanted.
  std::function<Result<std::string>()> tracefs_root;
  bool vendor_names = true;  // ask libpfm4
};

// One -e argument. Wildcards, and hardware events on a hybrid CPU, give several events.
Result<std::vector<Event>> parse_events(std::string_view text, const EventSources& sources);

enum class EventKind { kHardware, kSoftware, kCache, kPmu, kTracepoint, kVendor };

struct EventListing {
  std::string name;
  std::string alias;
  std::string description;
};

// The events of one kind that this machine has, sorted by name.
Result<std::vector<EventListing>> list_events(EventKind kind, const EventSources& sources);

}  // namespace sonde::capture
