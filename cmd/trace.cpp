#include "sonde/trace/trace.h"

#include "support/analyses.h"
#include "support/command.h"
#include "support/event_options.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class TraceCalls : public Command {
 public:
  void declare(OptionTable& options) override {
    declare_selection(options);
    declare_whom(options);
    options.action({'s', "summary", "", "print only a summary: calls, errors and times"}, [this] {
      trace_.summarises = true;
      trace_.shows = false;
    });
    options.flag({'S', "with-summary", "", "print the calls, and then the summary"}, trace_.summarises);
    options.value({0, "summary-mode", "thread|total", "a table for each thread (the default), or one for all"},
                  [this](std::string_view mode) -> Status {
                    trace_.summary.as_one = mode == "total";
                    return mode == "total" || mode == "thread" ? Status() : fail("it is thread or total");
                  });
    options.flag({0, "errno-summary", "", "list the errors in the summary (the default, but as perf)"}, lists_errors_);
    options.text({'o', "output", "FILE", "where to write (default: standard error); - for standard output"},
                 trace_.output);
    options.flag({0, "json", "", "print a JSON object for each line, by default to standard output"},
                 trace_.lines.json);
    options.flag({'T', "time", "", "print the monotonic clock, and not the time since the start"},
                 trace_.lines.absolute_times);
    options.flag({0, "comm", "", "print each thread's name (the default)"}, trace_.lines.shows_comm);
    options.parsed({0, "max-events", "N", "stop after printing this many"}, trace_.lines.most_lines,
                   record::parse_positive);
    declare_stacks(options);
    options.needless({'f', "force", "", "no effect: no file is read"});
    options.needless({0, "sort-events", "", "print in order of time (always on)"});
    options.needless({0, "libtraceevent_print", "", "print events by their own formats (always on)"});
    options.needless({0, "proc-map-timeout", "MS", "no effect: sonde reads all of a process's maps"});
    options.lacks(
        "-F --pf -i --input --force-btf --min-stack --print-sample --sched --show-on-off-events --switch-off "
        "--switch-on --tool_stats");
  }

  Result<int> run(Invocation& invocation) override {
    if (!invocation.operands.empty() && invocation.operands.front() == "record" && invocation.separator != 0)
      return usage_error("sonde does not support 'trace record'")
          .with_hint("use 'sonde trace -o FILE', or 'sonde record -e raw_syscalls:*'");
    const bool implies_stacks = trace_.lines.kernel_frames || trace_.lines.most_frames != SIZE_MAX;
    if (implies_stacks && trace_.recorder.stacks == record::Stacks::kNone)
      trace_.recorder.stacks = record::Stacks::kAuto;
    trace_.summary.follows_perf = invocation.console.as_perf;
    trace_.summary.lists_errors = lists_errors_.value_or(!invocation.console.as_perf);
    sign_recording(invocation, trace_.recorder);
    return trace::run_trace(trace_, invocation.operands, invocation.console);
  }

 private:
  void declare_selection(OptionTable& options) {
    const auto select = [this](std::string_view list) {
      trace_.add_selection(list);
      return Status();
    };
    options.value({'e', "event", "LIST", "these system calls, all but these after a !, and events such as probes"},
                  select);
    options.repeatable();
    options.value({0, "expr", "LIST", "the same"}, select);
    options.repeatable();
    options.value({0, "filter", "EXPRESSION", "keep only matching hits of the tracepoint before it"},
                  [this](std::string_view text) { return trace_.recorder.events.add_filter(text); });
    options.repeatable();
    options.flag({0, "syscalls", "", "trace system calls, even where -e names only events"}, trace_.traces_calls);
    options.parsed({0, "duration", "MS", "print only the calls that took this long"}, trace_.least_duration,
                   parse_milliseconds);
    options.flag({0, "failure", "", "print only the calls that failed"}, trace_.only_failures);
  }

  void declare_whom(OptionTable& options) {
    record::RecorderOptions& recorder = trace_.recorder;
    declare_traced(options, recorder);
    options.ids({'t', "tid", "LIST", "trace these threads"}, recorder.target.target.tids);
    options.flag({0, "no-inherit", "", "leave out the processes that the target starts"}, recorder.target.no_inherit);
    options.ids({0, "filter-pids", "LIST", "leave out these processes"}, trace_.ignored_pids);
    options.parsed({'D', "delay", "MS", "begin this long after the start"}, recorder.delay_nanos, parse_milliseconds);
  }

  void declare_stacks(OptionTable& options) {
    options.action({'g', "", "", "print the whole stack of each"},
                   [this] { trace_.recorder.stacks = record::Stacks::kAuto; });
    options.value({0, "call-graph", "MODE[,SIZE]", "the same, by auto, fp or dwarf"},
                  [this](std::string_view text) { return record::parse_call_graph(text, trace_.recorder); });
    options.number({0, "max-stack", "N", "the same, with at most this many frames"}, trace_.lines.most_frames);
    options.flag({0, "kernel-syscall-graph", "", "the same, with the kernel's frames"}, trace_.lines.kernel_frames);
  }

  trace::TraceOptions trace_;
  std::optional<bool> lists_errors_;
};

}  // namespace

CommandInfo trace_command() {
  return {"trace", "Show system calls as they happen, or a summary of them",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -p PID | -t TID | -a", create<TraceCalls>};
}

}  // namespace sonde::cmd
