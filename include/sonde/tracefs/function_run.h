// `sonde ftrace`: from what the command line asks for to a tracer's settings, and the run itself.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/config.h"
#include "sonde/base/console.h"
#include "sonde/tracefs/function_stats.h"
#include "sonde/tracefs/function_text.h"

namespace sonde::tracefs {

enum class FunctionMode { kTrace, kLatency, kProfile };
std::optional<FunctionMode> parse_function_mode(std::string_view word);

struct FunctionRequest {
  FunctionMode mode = FunctionMode::kTrace;
  std::vector<std::string> command;
  std::string output;  // empty for standard output
  FunctionTraceOptions trace;
  std::optional<Tracer> tracer;
  std::vector<std::string> function_options, graph_options;  // as --func-opts and --graph-opts spell them
  bool in_nanoseconds = false;
  std::optional<FunctionProfile::Order> order;
};

struct FunctionSettings {
  FunctionTraceOptions trace;
  FunctionTextStyle style;
};

// Chooses the tracer, and refuses options that cannot go together. `config` is called only where they leave the choice
// open.
Result<FunctionSettings> settings_for(const FunctionRequest& request,
                                      const std::function<Result<Config>()>& config = load_config);

// Returns the command's exit status.
Result<int> run_function_trace(const FunctionRequest& request, Console& console);

}  // namespace sonde::tracefs
