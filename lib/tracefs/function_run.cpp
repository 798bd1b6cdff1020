#include "sonde/tracefs/function_run.h"

#include <unistd.h>

#include <algorithm>

#include "sonde/base/replaced_file.h"
#include "sonde/base/text.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::tracefs {
namespace {

Status apply_function_option(const std::string& option, FunctionSettings& settings) {
  if (option == "call-graph")
    settings.trace.call_stacks = true;
  else if (option == "irq-info")
    settings.style.context_flags = true;
  else
    return usage_error("--func-opts has no '{}'", option).with_hint("it takes call-graph and irq-info");
  return {};
}

Status apply_graph_option(const std::string& option, FunctionSettings& settings) {
  std::string_view value = option;
  const std::string_view key = take_until(value, '=');
  const auto number = parse_integer<uint32_t>(value);
  if (key == "depth" && number)
    settings.trace.max_depth = *number;
  else if (key == "thresh" && number)
    settings.trace.threshold_micros = *number;
  else if (option == "noirqs")
    settings.trace.interrupts = false;
  else if (option == "nosleep-time")
    settings.trace.sleep_time = false;
  else if (option == "verbose")
    settings.style.time_and_task = true;
  else if (option == "tail")
    settings.style.name_at_exit = true;
  else
    return usage_error("--graph-opts has no '{}'", option)
        .with_hint("it takes depth=N, thresh=MICROSECONDS, noirqs, nosleep-time, verbose and tail");
  return {};
}

bool needs_graph(const FunctionRequest& request) {
  return request.mode != FunctionMode::kTrace || !request.trace.graph_roots.empty() ||
         !request.trace.excluded_graphs.empty() || !request.graph_options.empty();
}

Result<Tracer> choose_tracer(const FunctionRequest& request, const std::function<Result<Config>()>& load) {
  if (request.tracer) return *request.tracer;
  if (needs_graph(request)) return Tracer::kFunctionGraph;
  if (!request.function_options.empty()) return Tracer::kFunction;
  const Config config = SONDE_TRY(load());
  if (const auto entry = config.find(kTracerConfigKey); entry != config.end()) {
    auto tracer = parse_tracer(entry->second.value);
    if (!tracer) return tracer.take_error().within(entry->second.origin + ": " + entry->first);
    return tracer;
  }
  // As in perf, naming functions asks for the function tracer.
  const bool names_functions = !request.trace.functions.empty() || !request.trace.excluded_functions.empty();
  return names_functions ? Tracer::kFunction : Tracer::kFunctionGraph;
}

Status check_combination(const FunctionRequest& request, Tracer tracer) {
  const FunctionTraceOptions& trace = request.trace;
  if (tracer == Tracer::kFunction && needs_graph(request))
    return usage_error("latency, profile, -G, -g and --graph-opts need the function_graph tracer")
        .with_hint("drop -t function");
  if (tracer != Tracer::kFunction && !request.function_options.empty())
    return usage_error("--func-opts needs the function tracer").with_hint("use -t function");
  if (request.mode == FunctionMode::kLatency && trace.functions.empty())
    return usage_error("latency needs a function").with_hint("name one with -T, such as -T vfs_read");
  if (request.in_nanoseconds && request.mode != FunctionMode::kLatency)
    return usage_error("-n is for 'sonde ftrace latency'");
  if (request.order && request.mode != FunctionMode::kProfile)
    return usage_error("--sort is for 'sonde ftrace profile'");
  if (trace.all_tasks && (!trace.pids.empty() || !trace.tids.empty()))
    return usage_error("-a traces every process, so it cannot go with -p or --tid");
  return {};
}

// To the file, whose earlier content goes with the first text, or else to standard output.
FunctionPrinter::Write text_writer(std::optional<ReplacedFile>& file, RunLoop& loop) {
  if (!file) return interruptible_writer(STDOUT_FILENO, loop);
  return [&file = *file, write = interruptible_writer(file->fd(), loop)](std::string_view text) -> Status {
    SONDE_TRY(write(text));
    return file.commit();
  };
}

Notice lost_calls_notice(uint64_t lost, FunctionMode mode, uint64_t buffer_size) {
  constexpr uint64_t kGrowth = 4;
  constexpr uint64_t kLeastMegabytes = 16;
  return {fmt::format("{} events were lost because the buffer overran{}", format_count(lost),
                      mode == FunctionMode::kTrace ? "" : ", so the counts and totals are too low"),
          fmt::format("enlarge it with -m {}M, or trace fewer functions with -T or -G",
                      std::max(buffer_size * kGrowth >> 20, kLeastMegabytes))};
}

}  // namespace

std::optional<FunctionMode> parse_function_mode(std::string_view word) {
  if (word == "trace") return FunctionMode::kTrace;
  if (word == "latency") return FunctionMode::kLatency;
  if (word == "profile") return FunctionMode::kProfile;
  return std::nullopt;
}

Result<FunctionSettings> settings_for(const FunctionRequest& request, const std::function<Result<Config>()>& config) {
  FunctionSettings settings{.trace = request.trace};
  for (const std::string& option : request.function_options) SONDE_TRY(apply_function_option(option, settings));
  for (const std::string& option : request.graph_options) SONDE_TRY(apply_graph_option(option, settings));
  const Tracer tracer = SONDE_TRY(choose_tracer(request, config));
  SONDE_TRY(check_combination(request, tracer));
  settings.trace.tracer = tracer;
  settings.style.tracer = tracer;
  if (!request.output.empty()) {  // all that `sonde convert` needs to place each call
    settings.style.time_and_task = true;
    settings.style.name_at_exit = true;
    settings.style.full_precision = true;
  }
  return settings;
}

Result<int> run_function_trace(const FunctionRequest& request, Console& console) {
  const FunctionSettings settings = SONDE_TRY(settings_for(request));
  const FunctionMode mode = request.mode;
  RunLoop loop = SONDE_TRY(create_tracing_loop(request.command));
  const auto session = SONDE_TRY(Session::open(SONDE_TRY(Tracefs::open())));
  std::optional<ReplacedFile> file;
  if (!request.output.empty()) file.emplace(SONDE_TRY(ReplacedFile::open(request.output)));
  // Read now, while it is not slowed down by the tracer and cannot hold up the first events.
  const auto symbols = KernelSymbols::of_running_kernel();
  if (file || mode != FunctionMode::kLatency) console.show(symbols.problems());
  auto tracer = SONDE_TRY(FunctionTracer::prepare(*session, settings.trace, loop.command_pid(), console));

  FunctionPrinter printer(settings.style, symbols, running_task_names(session->tracefs()), text_writer(file, loop));
  LatencyHistogram latency;
  FunctionProfile profile;
  std::vector<FunctionConsumer*> consumers;
  if (file || mode == FunctionMode::kTrace) consumers.push_back(&printer);
  if (mode == FunctionMode::kLatency) consumers.push_back(&latency);
  if (mode == FunctionMode::kProfile) consumers.push_back(&profile);
  if (request.command.empty()) console.note("tracing: press Ctrl-C to stop");
  const uint64_t lost = SONDE_TRY(tracer.run(loop, consumers));
  const int status = loop.finish(console);
  const Status restored = session->restore();
  if (file) SONDE_TRY(file->finish(console));

  if (mode == FunctionMode::kLatency) latency.print(request.in_nanoseconds, console.out());
  const FunctionProfile::Order order = request.order.value_or(FunctionProfile::Order::kTotal);
  if (mode == FunctionMode::kProfile && console.as_perf) profile.print_as_perf(symbols, order, console.out());
  if (mode == FunctionMode::kProfile && !console.as_perf) profile.print(symbols, order, console.out());
  if (lost != 0) console.show(lost_calls_notice(lost, mode, tracer.buffer_size()));
  if (!restored) return restored.error();
  return status;
}

}  // namespace sonde::tracefs
