#include "sonde/base/output_name.h"
#include "sonde/probe/latency.h"
#include "sonde/tracefs/function_run.h"
#include "support/command.h"
#include "support/event_options.h"

namespace sonde::cmd {
namespace {

class Ftrace : public Command {
 public:
  void declare(OptionTable& options) override {
    constexpr uint64_t kKilobyte = 1024;
    tracefs::FunctionTraceOptions& trace = request_.trace;
    options.parsed({'t', "tracer", "NAME", "function_graph (the default) or function"}, request_.tracer,
                   tracefs::parse_tracer);
    options.ids({'p', "pid", "LIST", "trace these processes"}, trace.pids);
    declare_tree(options, tree_);
    options.ids({0, "tid", "LIST", "trace these threads"}, trace.tids);
    options.flag({'a', "all-cpus", "", "trace every process"}, trace.all_tasks);
    options.cpus({'C', "cpu", "LIST", "trace on these CPUs only"}, trace.cpus);
    options.flag({0, "inherit", "", "also trace new child processes and threads"}, trace.inherit);
    options.list({'T', "trace-funcs", "GLOB", "trace only these functions"}, trace.functions, ',');
    options.list({'N', "notrace-funcs", "GLOB", "do not trace these functions"}, trace.excluded_functions, ',');
    options.list({'G', "graph-funcs", "GLOB", "trace only these functions and what they call"}, trace.graph_roots, ',');
    options.list({'g', "nograph-funcs", "GLOB", "leave out these functions and what they call"}, trace.excluded_graphs,
                 ',');
    options.optional_value({'F', "funcs", "GLOB", "list the functions that can be traced"},
                           [this](std::optional<std::string_view> glob) {
                             listing_ = glob.value_or("*");
                             return Status();
                           });
    options.value({'m', "buffer-size", "SIZE", "the buffer for each CPU, such as 64M"},
                  [&trace](std::string_view text) -> Status {
                    trace.buffer_size = SONDE_TRY(parse_size(text, kKilobyte));
                    return trace.buffer_size >= kKilobyte ? Status() : fail("the buffer must be at least 1K");
                  });
    options.parsed({'D', "delay", "MS", "start tracing this long after the command"}, trace.delay,
                   [](std::string_view text) { return parse_duration(text, kNanosPerMilli); });
    options.list({0, "func-opts", "LIST", "call-graph, irq-info"}, request_.function_options, ',');
    options.list({0, "graph-opts", "LIST", "depth=N, thresh=MICROSECONDS, noirqs, nosleep-time, verbose, tail"},
                 request_.graph_options, ',');
    options.text({'o', "output", "FILE", "save the trace, with times and tasks, for 'sonde convert'"}, request_.output);
    options.flag({0, "force", "", "take the top-level tracer even if someone else is using it"}, trace.force);
    options.flag({'n', "use-nsec", "", "latency: count in nanoseconds"}, request_.in_nanoseconds);
    options.text({'x', "exec", "PATH", "latency: -T names functions of this program or library"}, program_);
    options.newcomer();
    options.parsed({'s', "sort", "KEY", "profile: total (the default), self, mean, max, calls or name"}, request_.order,
                   tracefs::FunctionProfile::parse_order);
    options.lacks("-b --use-bpf -e --events --bucket-range --min-latency --max-latency --hide-empty");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    request_.command = invocation.operands;
    if (const auto mode = mode_of(invocation)) {
      // The mode's word stopped the parser, and options may follow it.
      request_.mode = *mode;
      const OptionTable options = options_of(*this, console);
      OptionTable::Parsed rest = SONDE_TRY(parse_options(options, std::span(invocation.operands).subspan(1), console));
      if (rest.wants_help) {
        print_help(SONDE_TRY(find_command("ftrace")), options, console.out());
        return 0;
      }
      request_.command = std::move(rest.operands);
    }
    if (listing_ && !program_.empty())
      return usage_error("-F lists the kernel's functions").with_hint("use 'sonde probe -x PATH -F'");
    if (listing_) return list_functions(*listing_, console);
    SONDE_TRY(check_extension(request_.output, "text, for 'sonde convert'", ".txt"));
    request_.trace.inherit |= tree_;
    request_.trace.pids = processes_meant(request_.trace.pids, tree_, console);
    if (!program_.empty()) return probe::run_latency(program_, request_, console);
    return tracefs::run_function_trace(request_, console);
  }

 private:
  static std::optional<tracefs::FunctionMode> mode_of(const Invocation& invocation) {
    if (invocation.operands.empty() || invocation.separator == 0) return std::nullopt;
    return tracefs::parse_function_mode(invocation.operands[0]);
  }

  static Result<int> list_functions(const std::string& pattern, Console& console) {
    const auto names = SONDE_TRY(tracefs::traceable_functions(SONDE_TRY(tracefs::Tracefs::open()), pattern));
    if (names.empty())
      return fail("no traceable kernel function matches '{}'", pattern).with_hint("try a glob: '*word*'");
    console.start_pager();
    for (const std::string& name : names) console.out().print("{}\n", name);
    return 0;
  }

  tracefs::FunctionRequest request_;
  std::optional<std::string> listing_;
  std::string program_;
  bool tree_ = false;
};

}  // namespace

CommandInfo ftrace_command() {
  return {"ftrace", "Trace the kernel functions that a command runs",
          "[trace] [OPTIONS] [-- COMMAND...]\nlatency [-x PATH] -T FUNCTION [OPTIONS] [-- COMMAND...]\nprofile "
          "[OPTIONS] [-- "
          "COMMAND...]",
          create<Ftrace>};
}

}  // namespace sonde::cmd
