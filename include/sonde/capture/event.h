// What to count or sample: perf's event syntax, turned into the kernel's attributes.
#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include "sonde/base/result.h"
#include "sonde/capture/kernel.h"

namespace sonde::capture {

enum class CallGraph {
  kNone,
  kFramePointers,
  kStackCopy,    // kernel frames, with the user's registers and stack for an unwinder
  kBoth,         // that, and the user's frame pointers for what lies beyond the copy
  kReported,     // as kFramePointers, beside an event that `carries_stacks`
  kBranchStack,  // kernel frames, and the calls that the CPU has kept
};

// What stat works out by itself. The kernel has no such events.
enum class Tool { kNone, kDuration, kUserTime, kSystemTime };

struct Event {
  std::string name;
  perf_event_attr attr{};
  bool follows_leader = false;  // in the group of the event before it
  std::string tracepoint;       // "system/name", its folder in tracefs
  std::string filter;           // for a tracepoint
  std::string probe;            // "uprobe:..." or the like, as written: probe/events.h makes it an event
  std::string cgroup;           // a path below the cgroup mount
  std::vector<int> cpus;        // the only CPUs that have it; empty for all
  std::string unit;             // of a count multiplied by `scale`
  double scale = 1;
  std::string core_type;  // its PMU, on a hybrid CPU
  // What the user wrote, where that stands for several events: one for each type of core, or for each box of a PMU.
  std::string family;
  Tool tool = Tool::kNone;
  // From its own terms, in place of the options for all events.
  std::optional<CallGraph> call_graph;
  uint32_t stack_bytes = 0;
  uint16_t max_frames = 0;
  int program = -1;  // the descriptor of a BPF program to run before each sample

  bool levels_chosen = false;    // :u, :k or :h was given, so it must not fall back to user space
  bool machines_chosen = false;  // :G or :H
  bool most_precise = false;     // :P
  bool in_weak_group = false;    // :W, so the group is split if the kernel refuses it
  bool reads_counts = false;     // :S, so samples have the counts of its group
  bool only_read = false;        // another of its group takes those samples
  bool needs_cpu = false;        // only the CPU that it is opened on tells the kernel its PMU
  bool is_auxiliary = false;     // sonde makes or rewrites its samples, so they have no fields but the usual
  bool per_cpu_only = false;     // it belongs to a CPU, whichever tasks are the target
  bool tracking = false;         // it only follows tasks and maps: it runs from the start, on every CPU
  bool hidden = false;           // it serves the recorder, and is not listed in the recording
  // Its samples are only the stacks of other events' samples. It is always on, and its losses are not counted as
  // theirs.
  bool carries_stacks = false;

  bool is_tracepoint() const { return attr.type == PERF_TYPE_TRACEPOINT; }
  bool is_software(uint64_t config) const { return attr.type == PERF_TYPE_SOFTWARE && attr.config == config; }
  // Whether the CPUs' own counters serve it, by the kernel's generic numbers.
  bool is_generic_hardware() const { return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE; }
  bool is_cycles() const {
    return attr.type == PERF_TYPE_HARDWARE && (attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
  }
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
  bool vendor_names = true;                                                 // ask libpfm4
  std::function<std::optional<Event>(std::string_view)> find_vendor_event;  // in its place
  std::optional<Kernel> kernel;  // to ask what it takes; with none, it is taken to be recent
  std::string core_type;         // of a hybrid CPU, the only one that a plain name stands for: "atom" or "cpu_atom"
};

// One -e argument. Wildcards, and hardware events on a hybrid CPU, give several events.
Result<std::vector<Event>> parse_events(std::string_view text, const EventSources& sources);

// Intel's topdown events count only in a group that `slots` leads. This makes those groups.
Status lead_topdown_with_slots(std::vector<Event>& events, const EventSources& sources);

enum class EventKind { kHardware, kSoftware, kTool, kCache, kPmu, kTracepoint, kVendor };

struct EventListing {
  std::string name;
  std::string alias;
  std::string description;
  std::string pmu, encoding;  // of a PMU's own event
};

// The events of one kind that this machine has, sorted by name.
Result<std::vector<EventListing>> list_events(EventKind kind, const EventSources& sources);

}  // namespace sonde::capture
