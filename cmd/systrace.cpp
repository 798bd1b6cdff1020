#include "sonde/timeline/systrace.h"

#include "support/command.h"
#include "support/event_options.h"
#include "support/trace_convert.h"

namespace sonde::cmd {
namespace {

class Systrace : public Command {
 public:
  void declare(OptionTable& options) override {
    constexpr uint64_t kKilobyte = 1024;
    options.text({'o', "output", "FILE", "where to write: .html (default: trace.html), .txt or .perfetto-trace"},
                 systrace_.output);
    options.value({'t', "time", "SECONDS", "how long to trace (default: 5, or as long as the command runs)"},
                  [this](std::string_view text) -> Status {
                    systrace_.duration_nanos = SONDE_TRY(parse_duration(text));
                    return systrace_.duration_nanos != 0 ? Status() : fail("the time must be more than 0");
                  });
    options.value({'b', "buf-size", "KB", "the kernel's buffer for each CPU (default: 2048)"},
                  [this](std::string_view text) -> Status {
                    systrace_.buffer_kb = SONDE_TRY(parse_size(text, kKilobyte)) / kKilobyte;
                    return systrace_.buffer_kb != 0 ? Status() : fail("the buffer must be at least 1 KB");
                  });
    options.flag({'s', "no-cpu-sched", "", "leave out context switches and wakeups"}, systrace_.no_sched);
    options.flag({'F', "cpu-freq", "", "trace CPU and clock frequencies"}, systrace_.frequency);
    options.flag({'i', "cpu-idle", "", "trace CPU idle states"}, systrace_.idle);
    options.flag({'l', "cpu-load", "", "trace each CPU's load and the frequency governor"}, systrace_.load);
    options.flag({'d', "disk", "", "trace disk requests and ext4's syncs"}, systrace_.disk);
    options.flag({'w', "workqueue", "", "trace the kernel's workqueues"}, systrace_.workqueue);
    options.flag({'g', "gpu", "", "trace i915 and vertical blanks"}, systrace_.gpu);
    options.flag({0, "samples", "", "also sample whole stacks, for a flame graph of any range of time"}, samples_);
    options.list({'e', "trace-event", "LIST", "also trace these events: system/name, with wildcards"}, systrace_.events,
                 ',');
    options.ids({'p', "pid", "LIST", "trace only these processes and their new children"}, systrace_.pids);
    declare_tree(options, tree_);
    options.text({'f', "filter", "FILTER", "keep the sched events that match, in the kernel's filter syntax"},
                 systrace_.sched_filter);
  }

  Result<int> run(Invocation& invocation) override {
    const auto format = timeline::format_for_path(systrace_.output);
    if (!format)
      return usage_error("the name '{}' does not say which format to write", systrace_.output)
          .with_hint("end it in .html, .txt or .perfetto-trace");
    if (!invocation.operands.empty() && invocation.separator != 0)
      return usage_error("unexpected argument '{}'", invocation.operands[0])
          .with_hint("put a command after --; categories are flags, which -h lists");
    const std::unique_ptr<timeline::SampleSink> samples = samples_ ? sample_sink(*format) : nullptr;
    if (samples_ && !samples)
      return usage_error("ftrace text has no place for --samples").with_hint("write .html or .perfetto-trace");
    systrace_.samples = samples.get();
    systrace_.pids = processes_meant(systrace_.pids, tree_, invocation.console);
    systrace_.command = invocation.operands;
    return timeline::run_systrace(systrace_, trace_writer(*format), invocation.console);
  }

 private:
  timeline::SystraceOptions systrace_;
  bool samples_ = false;
  bool tree_ = false;
};

}  // namespace

CommandInfo systrace_command() {
  return {"systrace", "Record a timeline of scheduling, disk and power events", "[OPTIONS] [-- COMMAND...]",
          create<Systrace>};
}

}  // namespace sonde::cmd
