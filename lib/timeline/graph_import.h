// Turns function_graph's indented text back into the entry and exit events that it was printed from.
// Indentation gives each call's depth, so a task's open calls are a stack, and an exit closes the call at its depth.
// Each call gets the duration that is printed. Times are rounded, or from another clock, so they give way to that.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "sonde/timeline/trace.h"
#include "text_line.h"

namespace sonde::timeline {

class GraphImporter {
 public:
  // `text` is the whole input, because only a CPU's first switch says which task it ran before.
  GraphImporter(std::string_view text, Trace& trace) : text_(text), trace_(trace) {}

  void add(const GraphLine& line);
  void add(const GraphSwitch& change) { running_[change.cpu] = change.to; }
  // Whether some lines had no time, so that their calls were laid end to end.
  bool invented_times() const { return invented_times_; }

 private:
  struct OpenCall {
    std::string_view function;
    uint64_t start;
    uint32_t depth;
    size_t entry = 0;          // in the trace's events
    uint64_t callee_time = 0;  // of those that it called itself
  };
  struct Finished {
    std::string_view function;
    size_t entry, exit;  // in the trace's events
    uint32_t depth;
  };
  struct Thread {
    std::vector<OpenCall> calls;
    std::vector<Finished> finished;  // each after its callees
    uint64_t now = 0;
  };

  void find_first_tasks();
  TaskColumn task_on(uint32_t cpu);
  std::vector<Finished> take_late_callees(Thread& thread, const OpenCall& call, uint64_t end);
  void finish(Thread& thread, const Finished& call);
  void fit_callees(const Thread& thread, const OpenCall& call, uint64_t end);
  uint64_t start_of_lone_exit(const Thread& thread, const GraphLine& line, uint64_t end) const;
  std::string_view payload_of(bool entry, std::string_view function, uint32_t depth);
  void emit(bool entry, const OpenCall& call, Event event);

  std::string_view text_;
  Trace& trace_;
  absl::flat_hash_map<uint32_t, TaskColumn> running_;
  absl::flat_hash_map<int64_t, Thread> threads_;
  absl::flat_hash_map<std::tuple<std::string_view, uint32_t, bool>, std::string_view> payloads_;
  bool scanned_ = false, has_switches_ = false, invented_times_ = false;
};

}  // namespace sonde::timeline
