// How a recording is to be read, and what was found to be missing from it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sonde/perfdata/records.h"
#include "sonde/replay/filter.h"
#include "sonde/symbols/object_store.h"

namespace sonde::replay {

constexpr std::string_view kOffCpuEvent = "offcpu-time";

// What to do with the frames of Python, Java and the like.
enum class RuntimeFrames {
  kAll,                 // put them among the native ones
  kWithoutInterpreter,  // and drop the runtime's own from the stacks that have them
  kInterpreterMarked,   // or give those a kind of their own, for a view that can drop them
  kNone,                // leave the native stacks as perf shows them
};

struct ReplayOptions {
  symbols::SearchOptions search;
  Filter filter;
  // `report` applies the thread and function filters itself, because its percentages are of all samples.
  bool filter_moments_only = false;
  // CPU and off-CPU samples all come as event 0, weighted in nanoseconds. Other events are dropped.
  bool wall_clock = false;
  // Put a frame "[sleeping]" or "[waiting for a CPU]" on top of each off-CPU stack.
  bool wait_reasons = true;
  // Deliver as early as possible, at the price of trusting FINISHED_ROUND.
  bool streamed = false;
  // The same, for a view that runs without end: unused objects are let go of, the names of JITs are read as they grow,
  // and all addresses outside the mappings count as one.
  bool live = false;
  size_t max_stack = SIZE_MAX;
  bool keeps_outermost = false;  // of those frames, as perf does where callers come first
  // Samples count only from one of the first event to one of the second. Either may be empty.
  std::string switch_on, switch_off;
  bool shows_switches = false;  // the samples of those two
  bool raw_payloads = false;    // tracepoints are printed as name=value
  RuntimeFrames runtime_frames = RuntimeFrames::kAll;
};

struct Losses {
  using ByStackEnd = std::array<uint64_t, perfdata::kStackEndCount>;

  void add_stack(uint32_t event, perfdata::StackEnd end, uint64_t period) {
    if (event >= stack_weights.size()) stack_weights.resize(event + 1);
    ++stack_ends[static_cast<size_t>(end)];
    stack_weights[event][static_cast<size_t>(end)] += period;
  }

  uint64_t lost = 0;                       // samples, as the kernel reported, and those that were shed
  bool lost_may_be_other_records = false;  // the kernel did not say of what sort they were
  uint64_t lost_task_records = 0;          // by the kernel, where it did
  uint64_t skipped = 0;                    // samples that it counted as lost though its rings had room
  perfdata::Shed shed;
  uint64_t throttles = 0;
  uint64_t malformed = 0;
  uint64_t unknown_event = 0;
  uint64_t out_of_order = 0;
  // Of the stacks that were asked for: how many, and their periods for each event.
  ByStackEnd stack_ends{};
  std::vector<ByStackEnd> stack_weights;
  ByStackEnd ends_in_runtimes{};  // how many of those have frames of Python, Java or the like
  // The first tracepoint whose fields were wanted and that has no format.
  std::optional<uint32_t> formatless_event;

  // Adds the counts of another recording.
  Losses& operator+=(const Losses& more) {
    lost += more.lost;
    lost_may_be_other_records |= more.lost_may_be_other_records;
    lost_task_records += more.lost_task_records;
    skipped += more.skipped;
    shed.stack_copies += more.shed.stack_copies;
    shed.samples += more.shed.samples;
    shed.task_records += more.shed.task_records;
    throttles += more.throttles;
    malformed += more.malformed;
    unknown_event += more.unknown_event;
    out_of_order += more.out_of_order;
    for (size_t end = 0; end < stack_ends.size(); ++end) {
      stack_ends[end] += more.stack_ends[end];
      ends_in_runtimes[end] += more.ends_in_runtimes[end];
    }
    return *this;
  }
};

}  // namespace sonde::replay
