// FunctionTracer::prepare: which buffer to use, and what to set in it.
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "function_stream.h"
#include "sonde/base/text.h"
#include "sonde/tracefs/function_tracer.h"

namespace sonde::tracefs {
namespace {

constexpr std::string_view kModuleCommand = ":mod:";

bool offers_tracer(std::string_view available, Tracer tracer) {
  const auto names = split(trim(available), ' ');
  return std::find(names.begin(), names.end(), tracer_name(tracer)) != names.end();
}

Status check_tracer(const Tracefs& tracefs, Tracer tracer) {
  const std::string available = SONDE_TRY(tracefs.read("available_tracers"));
  if (!offers_tracer(available, tracer))
    return fail("this kernel has no {} tracer (it has: {})", tracer_name(tracer), trim(available))
        .with_hint(offers_tracer(available, Tracer::kFunction)
                       ? "use -t function, or a kernel built with CONFIG_FUNCTION_GRAPH_TRACER"
                       : "use a kernel built with CONFIG_FUNCTION_TRACER and CONFIG_FUNCTION_GRAPH_TRACER");
  const auto enabled = read_trimmed("/proc/sys/kernel/ftrace_enabled");
  if (enabled && *enabled == "0")
    return fail("function tracing is switched off: kernel.ftrace_enabled is 0")
        .with_hint("run: sysctl kernel.ftrace_enabled=1");
  return {};
}

// function_graph's settings that hold for every instance, with the values that we want.
std::vector<std::pair<std::string, std::string>> shared_graph_settings(const FunctionTraceOptions& options) {
  return {{"max_graph_depth", std::to_string(options.max_depth)},
          {"tracing_thresh", std::to_string(options.threshold_micros)},
          {"options/sleep-time", options.sleep_time ? "1" : "0"},
          {"options/funcgraph-irqs", options.interrupts ? "1" : "0"},
          {"set_graph_function", ""},
          {"set_graph_notrace", ""}};
}

bool changes_shared_graph_settings(const Tracefs& tracefs, const FunctionTraceOptions& options) {
  for (const auto& [file, wanted] : shared_graph_settings(options)) {
    const auto current = tracefs.read(file);  // a setting that this kernel lacks needs no change
    if (current && restorable_value(file, *current) != wanted) return true;
  }
  return !options.graph_roots.empty() || !options.excluded_graphs.empty();
}

// Instances come and go, so one that cannot be read is taken to have gone.
Status check_no_other_graph(const Tracefs& tracefs) {
  for (const std::string& name : list_directory(tracefs.path("instances")).value_or({}))
    if (trim(tracefs.read("instances/" + name + "/current_tracer").value_or("")) == "function_graph")
      return fail("someone else is using function_graph in the instance '{}', and our options would change their trace",
                  name)
          .with_hint("wait for them, or give --force");
  return {};
}

Result<Buffer> choose_buffer(Session& session, const FunctionTraceOptions& options) {
  const Tracefs& tracefs = session.tracefs();
  const std::string_view tracer = tracer_name(options.tracer);
  SONDE_TRY(session.lock_tracer(tracer, options.call_stacks));
  if (options.tracer == Tracer::kFunctionGraph && changes_shared_graph_settings(tracefs, options)) {
    SONDE_TRY(session.lock_tracer(tracer, true));
    if (!options.force) SONDE_TRY(check_no_other_graph(tracefs));
  } else if (tracefs.has("instances")) {
    Buffer instance = SONDE_TRY(session.create_instance());
    if (offers_tracer(SONDE_TRY(instance.read("available_tracers")), options.tracer)) return instance;
  }
  return session.claim_top_level(options.force);
}

Error no_such_function(const Tracefs& tracefs, const std::string& pattern) {
  std::string stem = pattern;
  std::erase(stem, '*');
  // The list is only for a suggestion.
  return fail("no traceable kernel function matches '{}'", pattern)
      .with_hint(suggest(stem, traceable_functions(tracefs, "*").value_or({}),
                         "'sonde ftrace -F PATTERN' lists them; inlined functions cannot be traced"));
}

Status set_function_list(const Buffer& buffer, std::string_view file, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return buffer.set_if_present(file, "");
  for (const std::string& pattern : patterns) {
    // The kernel reads more than names here: commands that would outlast us, removals, and functions' numbers.
    const size_t colon = pattern.find(':');
    const bool of_module = colon != std::string::npos && pattern.substr(colon).starts_with(kModuleCommand);
    if (pattern.find_first_of("! \t\n") != std::string::npos || (colon != std::string::npos && !of_module) ||
        parse_integer<uint64_t>(pattern))
      return usage_error("'{}' is not a function pattern", pattern).with_hint("write NAME, a glob, or GLOB:mod:MODULE");
    // It also keeps, instead of refusing, a pattern for a module that is not loaded.
    if (of_module && SONDE_TRY(traceable_functions(buffer.tracefs(), pattern)).empty())
      return no_such_function(buffer.tracefs(), pattern);
    Status added = &pattern == patterns.data() ? buffer.set(file, pattern) : buffer.add(file, pattern);
    if (!added) return added.error().code == EINVAL ? no_such_function(buffer.tracefs(), pattern) : added.take_error();
  }
  return {};
}

// Groups of 32 CPUs in hex, highest first. No CPUs means all that the machine can have.
Result<std::string> cpu_mask(std::vector<int> cpus) {
  const std::string possible = SONDE_TRY(read_trimmed("/sys/devices/system/cpu/possible"));
  const std::vector<int> all = SONDE_TRY(parse_cpu_list(possible));
  if (cpus.empty()) cpus = all;
  constexpr int kCpusPerWord = 32;
  std::vector<uint32_t> words(all.back() / kCpusPerWord + 1);
  for (const int cpu : cpus) {
    if (!std::binary_search(all.begin(), all.end(), cpu))
      return usage_error("there is no CPU {}", cpu).with_hint("this machine has CPUs " + possible);
    words[cpu / kCpusPerWord] |= 1U << cpu % kCpusPerWord;
  }
  std::string mask = fmt::format("{:x}", words.back());
  for (auto word = words.rbegin() + 1; word != words.rend(); ++word) mask += fmt::format(",{:08x}", *word);
  return mask;
}

uint64_t default_buffer_size() {
  const uint64_t cpus = std::max(1L, ::sysconf(_SC_NPROCESSORS_CONF));
  constexpr uint64_t kMegabyte = uint64_t{1} << 20;
  constexpr uint64_t kMostInAll = 256 * kMegabyte, kMostMegabytesPerCpu = 16;
  constexpr uint64_t kMemoryDivisor = 32;
  const uint64_t budget = std::min<uint64_t>(kMostInAll, ::sysconf(_SC_PHYS_PAGES) / kMemoryDivisor * ::getpagesize());
  return std::clamp<uint64_t>(budget / cpus / kMegabyte, 1, kMostMegabytesPerCpu) * kMegabyte;
}

// Whatever an earlier user left at the top level, or an instance inherited from it, must not shape our trace.
Status set_plain_state(const Buffer& buffer, const FunctionTraceOptions& options) {
  SONDE_TRY(buffer.set("tracing_on", "0"));
  SONDE_TRY(buffer.set("current_tracer", "nop"));
  if (buffer.is_top_level()) {
    for (const char* list : {"set_event", "set_event_pid", "set_event_notrace_pid", "set_ftrace_notrace_pid"})
      SONDE_TRY(buffer.set_if_present(list, ""));
    SONDE_TRY(buffer.set("trace_clock", "local"));
  }
  for (const char* option : {"function-trace", "overwrite", "record-cmd"})
    SONDE_TRY(buffer.set_if_present(fmt::format("options/{}", option), "1"));
  for (const char* option : {"stacktrace", "userstacktrace"})
    SONDE_TRY(buffer.set_if_present(fmt::format("options/{}", option), "0"));
  SONDE_TRY(buffer.set_if_present("buffer_percent", "10"));
  SONDE_TRY(buffer.set("tracing_cpumask", SONDE_TRY(cpu_mask(options.cpus))));
  return buffer.set("buffer_size_kb", std::to_string(options.buffer_size >> 10));
}

Status set_tracer_options(const Buffer& buffer, const FunctionTraceOptions& options) {
  SONDE_TRY(set_function_list(buffer, "set_ftrace_filter", options.functions));
  SONDE_TRY(set_function_list(buffer, "set_ftrace_notrace", options.excluded_functions));
  if (options.tracer == Tracer::kFunction) {
    SONDE_TRY(buffer.set_if_present("options/func-no-repeats", "0"));
    return options.call_stacks ? buffer.set("options/func_stack_trace", "1")
                               : buffer.set_if_present("options/func_stack_trace", "0");
  }
  if (!buffer.is_top_level()) return {};
  for (const auto& [file, wanted] : shared_graph_settings(options)) SONDE_TRY(buffer.set(file, wanted));
  SONDE_TRY(set_function_list(buffer, "set_graph_function", options.graph_roots));
  return set_function_list(buffer, "set_graph_notrace", options.excluded_graphs);
}

}  // namespace

Result<Tracer> parse_tracer(std::string_view name) {
  for (const Tracer tracer : {Tracer::kFunctionGraph, Tracer::kFunction})
    if (name == tracer_name(tracer)) return tracer;
  return usage_error("'{}' is not a tracer: choose function_graph or function", name);
}

std::string_view tracer_name(Tracer tracer) { return tracer == Tracer::kFunction ? "function" : "function_graph"; }

Result<std::vector<std::string>> traceable_functions(const Tracefs& tracefs, std::string_view pattern) {
  const size_t colon = pattern.find(kModuleCommand);
  const std::string_view glob = colon == 0 ? "*" : pattern.substr(0, colon);
  const std::string text = SONDE_TRY(tracefs.read("available_filter_functions"));
  std::vector<std::string> names;
  for (std::string_view line : split(text, '\n')) {
    const std::string_view name = take_until(line, ' ');
    if (name.starts_with("__ftrace_invalid_address__") || !glob_match(glob, name)) continue;
    if (colon == std::string_view::npos ||
        (line.size() > 2 && glob_match(pattern.substr(colon + kModuleCommand.size()), line.substr(1, line.size() - 2))))
      names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Status FunctionTracer::choose_tasks(std::optional<int> command) {
  std::vector<int> tasks = SONDE_TRY(threads_of(options_.pids));
  for (const int tid : options_.tids) {
    if (!path_exists(fmt::format("/proc/{}", tid)))
      return fail("there is no thread {}", tid).with_hint("check the id with ps -eL");
    tasks.push_back(tid);
  }
  if (tasks.empty() && command && !options_.all_tasks && options_.cpus.empty()) tasks.push_back(*command);
  Status ids_are_the_kernels = check_pid_namespace();
  if (!tasks.empty() && !ids_are_the_kernels) return ids_are_the_kernels;
  SONDE_TRY(buffer_.set("set_ftrace_pid", id_lines(tasks)));
  SONDE_TRY(options_.inherit ? buffer_.set("options/function-fork", "1")
                             : buffer_.set_if_present("options/function-fork", "0"));
  if (!ids_are_the_kernels) return {};
  if (tasks.empty()) SONDE_TRY(buffer_.set_if_present("set_ftrace_notrace_pid", std::to_string(::getpid())));
  const bool traces_command = command && (tasks.empty() || tasks[0] == *command);
  const std::string exec_event = fmt::format("events/{}/{}/", kExecSystem, kExecEvent);
  // With -C the command may call execve on a CPU that we do not see.
  if (!traces_command || options_.delay != 0 || !options_.cpus.empty() || !buffer_.has(exec_event)) return {};
  held_command_ = command;
  SONDE_TRY(buffer_.set(exec_event + "filter", fmt::format("common_pid == {}", *command)));
  return buffer_.set(exec_event + "enable", "1");
}

Result<FunctionTracer> FunctionTracer::prepare(Session& session, FunctionTraceOptions options,
                                               std::optional<int> command, const Console& console) {
  SONDE_TRY(check_tracer(session.tracefs(), options.tracer));
  if (options.buffer_size == 0) options.buffer_size = default_buffer_size();
  const Buffer buffer = SONDE_TRY(choose_buffer(session, options));
  console.debug(fmt::format("using {} in {}, with {} for each CPU", tracer_name(options.tracer),
                            buffer.is_top_level() ? "the top-level buffer" : "a private instance",
                            format_size(options.buffer_size)));
  FunctionTracer tracer(buffer, std::move(options));
  SONDE_TRY(set_plain_state(buffer, tracer.options_));
  SONDE_TRY(tracer.choose_tasks(command));
  SONDE_TRY(set_tracer_options(buffer, tracer.options_));
  // Last, so that it is the first to be undone: a tracer must not see its filters go.
  SONDE_TRY(buffer.set("current_tracer", tracer_name(tracer.options_.tracer)));
  return tracer;
}

}  // namespace sonde::tracefs
