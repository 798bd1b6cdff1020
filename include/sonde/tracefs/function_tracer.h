// Sets up the kernel's function or function_graph tracer, and delivers its events in time order as they come.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/run_loop.h"
#include "sonde/tracefs/session.h"

namespace sonde::tracefs {

enum class Tracer { kFunctionGraph, kFunction };

constexpr std::string_view kTracerConfigKey = "ftrace.tracer";
Result<Tracer> parse_tracer(std::string_view name);
std::string_view tracer_name(Tracer tracer);

struct FunctionTraceOptions {
  Tracer tracer = Tracer::kFunctionGraph;
  // With none of these four, the command is traced; with no command either, everything.
  std::vector<int> pids, tids, cpus;
  bool all_tasks = false;
  bool inherit = false;
  std::vector<std::string> functions, excluded_functions, graph_roots, excluded_graphs;
  uint64_t buffer_size = 0;  // for each CPU; 0 chooses
  uint64_t delay = 0;        // nanoseconds
  bool call_stacks = false;
  uint32_t max_depth = 0;
  uint64_t threshold_micros = 0;
  bool sleep_time = true, interrupts = true;
  bool force = false;
};

struct FunctionEvent {
  enum class Kind : uint8_t { kCall, kEntry, kExit, kStack, kLost };

  Kind kind = Kind::kLost;
  uint8_t flags = 0, preempt_count = 0;
  uint32_t cpu = 0;
  int32_t tid = 0;
  uint32_t depth = 0;
  uint64_t time = 0;
  uint64_t function = 0;
  uint64_t caller = 0;     // kCall
  uint64_t duration = 0;   // kExit
  uint64_t lost = 0;       // kLost; 0 where the kernel did not say
  std::string_view stack;  // kStack: addresses of the kernel's long, innermost first
};

class FunctionConsumer {
 public:
  virtual ~FunctionConsumer() = default;
  virtual void on_event(const FunctionEvent& event) = 0;
  // After each batch. `idle` means that no more events are waiting.
  virtual Status flush(bool /*idle*/) { return {}; }
};

class FunctionTracer {
 public:
  // Leaves everything ready, with tracing off.
  static Result<FunctionTracer> prepare(Session& session, FunctionTraceOptions options, std::optional<int> command,
                                        const Console& console);
  // Starts the command and traces until the run ends. Returns how many events the kernel had to drop.
  Result<uint64_t> run(RunLoop& loop, const std::vector<FunctionConsumer*>& consumers);

  uint64_t buffer_size() const { return options_.buffer_size; }

 private:
  FunctionTracer(Buffer buffer, FunctionTraceOptions options)
      : buffer_(std::move(buffer)), options_(std::move(options)) {}
  Status start(RunLoop& loop);
  Status choose_tasks(std::optional<int> command);

  Buffer buffer_;
  FunctionTraceOptions options_;
  std::optional<int> held_command_;  // whose events before its execve are ours, not its own
};

// The functions that the kernel can trace and that match the pattern, each once.
Result<std::vector<std::string>> traceable_functions(const Tracefs& tracefs, std::string_view pattern);

}  // namespace sonde::tracefs
