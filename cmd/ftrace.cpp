#include <unistd.h>

#include "sonde/base/config.h"
#include "sonde/tracefs/function_stats.h"
#include "sonde/tracefs/function_text.h"
#include "support/command.h"
#include "support/trace_file.h"

namespace sonde::cmd {
namespace {

class Ftrace : public Command {
 public:
  void declare(OptionTable& options) override {
    options.parsed({'t', "tracer", "NAME", "function_graph (the default) or function"}, tracer_, tracefs::parse_tracer);
    options.parsed({'p', "pid", "LIST", "trace these processes"}, trace_.pids, parse_id_list);
    options.parsed({0, "tid", "LIST", "trace these threads"}, trace_.tids, parse_id_list);
    options.flag({'a', "all-cpus", "", "trace every process"}, trace_.all_tasks);
    options.parsed({'C', "cpu", "LIST", "trace on these CPUs only"}, trace_.cpus, parse_cpu_list);
    options.flag({0, "inherit", "", "also trace new child processes and threads"}, trace_.inherit);
    options.list({'T', "trace-funcs", "GLOB", "trace only these functions"}, trace_.functions, ',');
    options.list({'N', "notrace-funcs", "GLOB", "do not trace these functions"}, trace_.excluded_functions, ',');
    options.list({'G', "graph-funcs", "GLOB", "trace only these functions and what they call"}, trace_.graph_roots,
                 ',');
    options.list({'g', "nograph-funcs", "GLOB", "leave out these functions and what they call"}, trace_.excluded_graphs,
                 ',');
    options.optional_value(
        {'F', "funcs", "GLOB", "list the functions that can be traced"},
        [this](std::optional<std::string_view> glob) { return listing_ = glob.value_or("*"), Status(); });
    options.value({'m', "buffer-size", "SIZE", "the buffer for each CPU, such as 64M"},
                  [this](std::string_view text) -> Status {
                    trace_.buffer_size = SONDE_TRY(parse_size(text, 1024));
                    return trace_.buffer_size >= 1024 ? Status() : fail("the buffer must be at least 1K");
                  });
    options.parsed({'D', "delay", "MS", "start tracing this long after the command"}, trace_.delay,
                   [](std::string_view text) { return parse_duration(text, 1'000'000); });
    options.list({0, "func-opts", "LIST", "call-graph, irq-info"}, function_options_, ',');
    options.list({0, "graph-opts", "LIST", "depth=N, thresh=MICROSECONDS, noirqs, nosleep-time, verbose, tail"},
                 graph_options_, ',');
    options.text({'o', "output", "FILE", "save the trace, with times and tasks, for 'sonde convert'"}, output_);
    options.flag({0, "force", "", "take the top-level tracer even if someone else is using it"}, trace_.force);
    options.flag({'n', "use-nsec", "", "latency: count in nanoseconds"}, in_nanoseconds_);
    options.parsed({'s', "sort", "KEY", "profile: total (the default), self, mean, max, calls or name"}, order_,
                   tracefs::FunctionProfile::parse_order);
    options.lacks("-b --use-bpf -e --events --bucket-range --min-latency --max-latency --hide-empty");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    std::vector<std::string> command = invocation.operands;
    if (!command.empty() && invocation.separator != 0 &&
        (command[0] == "trace" || command[0] == "latency" || command[0] == "profile")) {
      // The mode's word stopped the parser, and options may follow it.
      mode_ = command[0];
      const OptionTable options = options_of(*this, console);
      OptionTable::Parsed rest = SONDE_TRY(options.parse(std::span(command).subspan(1)));
      if (rest.wants_help) return print_help(SONDE_TRY(find_command("ftrace")), options, console.out()), 0;
      command = std::move(rest.operands);
    }
    if (listing_) return list_functions(console);
    SONDE_TRY(apply_tracer_options());
    trace_.tracer = style_.tracer = SONDE_TRY(choose_tracer());
    SONDE_TRY(check_combination());
    return trace(command, console);
  }

 private:
  using Tracer = tracefs::Tracer;

  Result<int> list_functions(Console& console) const {
    const auto names = SONDE_TRY(tracefs::traceable_functions(SONDE_TRY(tracefs::Tracefs::open()), *listing_));
    if (names.empty())
      return fail("no traceable kernel function matches '{}'", *listing_).with_hint("try a glob: '*word*'");
    console.start_pager();
    for (const std::string& name : names) console.out().print("{}\n", name);
    return 0;
  }

  Status apply_tracer_options() {
    for (const std::string& option : function_options_) {
      if (option != "call-graph" && option != "irq-info")
        return usage_error("--func-opts has no '{}'", option).with_hint("it takes call-graph and irq-info");
      (option == "call-graph" ? trace_.call_stacks : style_.context_flags) = true;
    }
    for (const std::string& option : graph_options_) {
      std::string_view value = option;
      const std::string_view key = take_until(value, '=');
      const auto number = parse_integer<uint32_t>(value);
      if (key == "depth" && number)
        trace_.max_depth = *number;
      else if (key == "thresh" && number)
        trace_.threshold_micros = *number;
      else if (option == "noirqs")
        trace_.interrupts = false;
      else if (option == "nosleep-time")
        trace_.sleep_time = false;
      else if (option == "verbose")
        style_.time_and_task = true;
      else if (option == "tail")
        style_.name_at_exit = true;
      else
        return usage_error("--graph-opts has no '{}'", option)
            .with_hint("it takes depth=N, thresh=MICROSECONDS, noirqs, nosleep-time, verbose and tail");
    }
    return {};
  }

  bool needs_graph() const {
    return mode_ != "trace" || !trace_.graph_roots.empty() || !trace_.excluded_graphs.empty() ||
           !graph_options_.empty();
  }

  Result<Tracer> choose_tracer() const {
    if (tracer_) return *tracer_;
    if (needs_graph()) return Tracer::kFunctionGraph;
    if (!function_options_.empty()) return Tracer::kFunction;
    const Config config = SONDE_TRY(load_config());
    if (const auto entry = config.find(tracefs::kTracerConfigKey); entry != config.end()) {
      auto tracer = tracefs::parse_tracer(entry->second.value);
      if (!tracer) return tracer.take_error().within(entry->second.origin + ": " + entry->first);
      return tracer;
    }
    // As in perf, naming functions asks for the function tracer.
    return trace_.functions.empty() && trace_.excluded_functions.empty() ? Tracer::kFunctionGraph : Tracer::kFunction;
  }

  Status check_combination() const {
    if (trace_.tracer == Tracer::kFunction && needs_graph())
      return usage_error("latency, profile, -G, -g and --graph-opts need the function_graph tracer")
          .with_hint("drop -t function");
    if (trace_.tracer != Tracer::kFunction && !function_options_.empty())
      return usage_error("--func-opts needs the function tracer").with_hint("use -t function");
    if (mode_ == "latency" && trace_.functions.empty())
      return usage_error("latency needs a function").with_hint("name one with -T, such as -T vfs_read");
    if (in_nanoseconds_ && mode_ != "latency") return usage_error("-n is for 'sonde ftrace latency'");
    if (order_ && mode_ != "profile") return usage_error("--sort is for 'sonde ftrace profile'");
    if (trace_.all_tasks && (!trace_.pids.empty() || !trace_.tids.empty()))
      return usage_error("-a traces every process, so it cannot go with -p or --tid");
    return {};
  }

  Result<int> trace(const std::vector<std::string>& command, Console& console) {
    tracefs::RunControl control = SONDE_TRY(tracefs::RunControl::create(command));
    const auto session = SONDE_TRY(tracefs::Session::open(SONDE_TRY(tracefs::Tracefs::open())));
    std::optional<TraceFile> file;
    if (!output_.empty()) {
      file.emplace(SONDE_TRY(TraceFile::open(output_)));
      style_.time_and_task = style_.name_at_exit = style_.full_precision = true;
    }
    // Read now, while it is not slowed down by the tracer and cannot hold up the first events.
    const auto symbols = tracefs::KernelSymbols::of_running_kernel();
    if ((file || mode_ != "latency") && symbols.empty())
      console.warn("kernel addresses are hidden, so functions appear as numbers", "run: sysctl kernel.kptr_restrict=1");
    auto tracer = SONDE_TRY(tracefs::FunctionTracer::prepare(*session, trace_, control, console));

    tracefs::FunctionPrinter printer(
        style_, symbols, tracefs::running_task_names(session->tracefs()),
        [&, write = tracefs::interruptible_writer(file ? file->fd() : STDOUT_FILENO, control)](
            std::string_view text) -> Status {
          if (file) SONDE_TRY(file->begin());
          return write(text);
        });
    tracefs::LatencyHistogram latency;
    tracefs::FunctionProfile profile;
    std::vector<tracefs::FunctionConsumer*> consumers;
    if (file || mode_ == "trace") consumers.push_back(&printer);
    if (mode_ == "latency") consumers.push_back(&latency);
    if (mode_ == "profile") consumers.push_back(&profile);
    if (command.empty()) console.note("tracing: press Ctrl-C to stop");
    const uint64_t lost = SONDE_TRY(tracer.run(control, consumers));
    const int status = control.finish();
    const Status restored = session->restore();

    if (mode_ == "latency") latency.print(in_nanoseconds_, console.out());
    if (mode_ == "profile")
      profile.print(symbols, order_.value_or(tracefs::FunctionProfile::Order::kTotal), console.out());
    if (lost != 0)
      console.warn(fmt::format("{} events were lost because the buffer overran{}", format_count(lost),
                               mode_ == "trace" ? "" : ", so the counts and totals are too low"),
                   fmt::format("enlarge it with -m {}M, or trace fewer functions with -T or -G",
                               std::max<uint64_t>(tracer.buffer_size() * 4 >> 20, 16)));
    if (!restored) return restored.error();
    return status;
  }

  std::string mode_ = "trace", output_;
  tracefs::FunctionTraceOptions trace_;
  tracefs::FunctionTextStyle style_;
  std::optional<Tracer> tracer_;
  std::optional<std::string> listing_;
  std::optional<tracefs::FunctionProfile::Order> order_;
  std::vector<std::string> function_options_, graph_options_;
  bool in_nanoseconds_ = false;
};

}  // namespace

CommandInfo ftrace_command() {
  return {"ftrace", "Trace the kernel functions that a command runs",
          "[trace] [OPTIONS] [-- COMMAND...]\nlatency -T FUNCTION [OPTIONS] [-- COMMAND...]\nprofile [OPTIONS] [-- "
          "COMMAND...]",
          create<Ftrace>};
}

}  // namespace sonde::cmd
