// Turns the CPUs' pages into function events in time order, while more pages keep coming.
// Each CPU's pages are in order. They are merged up to a time before which no ring can still hold anything, and what
// is later waits for the next pass. That assumes the CPUs' clocks agree to within a pass.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "sonde/tracefs/function_tracer.h"
#include "sonde/tracefs/page.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::tracefs {

// The event that shows where a held command stops being sonde.
constexpr std::string_view kExecSystem = "syscalls", kExecEvent = "sys_enter_execve";

class FunctionStream {
 public:
  static Result<FunctionStream> create(const Tracefs& tracefs, Tracer tracer, std::optional<int> held_command);

  void add_page(uint32_t cpu, std::string_view page);
  // Ends a pass over the rings, and delivers the events that nothing still in them can precede. False where the pass
  // brought nothing, and so everything has been delivered.
  bool deliver(const std::vector<uint32_t>& cpus_behind, const std::vector<FunctionConsumer*>& consumers);

 private:
  struct Queue {
    std::deque<std::string> pages;  // the first is being decoded, if `decoding`
    PageDecoder decoder;
    bool decoding = false, has_head = false;
    FunctionEvent head;
    uint64_t newest_page_time = 0;
  };
  struct Layout {
    uint32_t id = UINT32_MAX;
    Field first, second, call_time, return_time;
  };

  Status load_layout(const Tracefs& tracefs, std::string_view name, std::string_view first, std::string_view second,
                     Layout& layout);
  bool decode(const RawEvent& raw, FunctionEvent& event);
  void advance(Queue& queue);

  std::map<uint32_t, Queue> queues_;
  Layout call_, entry_, exit_, stack_;
  uint32_t exec_id_ = UINT32_MAX;
  std::optional<int> held_command_;
  uint64_t exec_time_ = UINT64_MAX;
  uint64_t safe_time_ = 0;
  bool fresh_pages_ = false;
};

}  // namespace sonde::tracefs
