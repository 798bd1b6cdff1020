// Prints function events in the layout of the kernel's own `trace` file.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sonde/tracefs/function_tracer.h"
#include "sonde/tracefs/kernel_symbols.h"

namespace sonde::tracefs {

struct FunctionTextStyle {
  Tracer tracer = Tracer::kFunctionGraph;
  bool context_flags = false;  // for the function tracer
  bool time_and_task = false;  // for function_graph
  bool name_at_exit = false;
  bool full_precision = false;
};

class FunctionPrinter : public FunctionConsumer {
 public:
  using Write = std::function<Status(std::string_view)>;
  using TaskName = std::function<std::string(int32_t tid)>;

  FunctionPrinter(FunctionTextStyle style, KernelSymbols symbols, TaskName task_name, Write write);

  void on_event(const FunctionEvent& event) override;
  Status flush(bool idle) override;

 private:
  struct Cpu {
    std::optional<FunctionEvent> entry;  // held back, in case its exit comes next and they make one line
    std::optional<int32_t> tid;
    std::vector<uint64_t> open_calls;  // by depth
  };

  void graph_event(const FunctionEvent& event);
  void release_entry(Cpu& cpu);
  void graph_columns(const FunctionEvent& event, std::optional<uint64_t> duration);
  void function_columns(const FunctionEvent& event);
  const std::string& function_name(uint64_t address);
  const std::string& task(int32_t tid);

  FunctionTextStyle style_;
  KernelSymbols symbols_;
  TaskName task_name_;
  Write write_;
  std::string text_;
  std::vector<Cpu> cpus_;
  absl::flat_hash_map<int32_t, uint32_t> last_cpu_;  // of each task with an entry held back
  absl::flat_hash_map<uint64_t, std::string> function_names_;
  absl::flat_hash_map<int32_t, std::string> task_names_;
};

// Asks /proc, and for a task that has gone, the kernel's record of the tasks that it traced.
FunctionPrinter::TaskName running_task_names(Tracefs tracefs);
// Writes to `fd`. A pipe that nobody drains would keep the kernel tracing, so after a signal this gives up on it.
FunctionPrinter::Write interruptible_writer(int fd, RunLoop& loop);

}  // namespace sonde::tracefs
