#include "sonde/record/schedule_recording.h"
#include "sonde/record/session.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/replay/time_filter.h"
#include "sonde/sched/latency.h"
#include "sonde/sched/timehist.h"
#include "support/command.h"
#include "support/input.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class SchedRecord : public Command {
 public:
  SchedRecord() { record::ask_for_schedule(recorder_); }

  void declare(OptionTable& options) override { declare_recording(options, recorder_, file_); }
  void declare_settings(SettingTable& settings) override { declare_recording_settings(settings, recorder_, file_); }

  Result<int> run(Invocation& invocation) override {
    const bool attaches = recorder_.target.target.attaches();
    if (invocation.console.as_perf && !attaches) recorder_.target.all_cpus = true;
    const bool is_of_some_tasks = !recorder_.target.all_cpus && (attaches || !invocation.operands.empty());
    SONDE_TRY(check_target());
    Status fed = record::feed_schedule(recorder_);
    if (!fed && (is_of_some_tasks || !recorder_.events.cgroups.empty()))
      invocation.console.warn(
          fmt::format("wake-ups by interrupts and other processes will be missing: {}", fed.error().message),
          recorder_.events.cgroups.empty() ? "-a has them" : "the whole system has them: use -a, and drop -G");
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console);
  }

 private:
  // The recorder would say the same, but only after a warning that such a mistake makes untrue.
  Status check_target() const {
    const std::vector<std::string>& cgroups = recorder_.events.cgroups;
    SONDE_TRY(recorder_.target.resolve(/*child=*/0, !cgroups.empty()));
    for (const std::string& cgroup : cgroups)
      if (!cgroup.empty()) SONDE_TRY(capture::cgroup_folder(cgroup));
    return {};
  }

  record::RecorderOptions recorder_;
  record::FileOptions file_;
};

// What latency and timehist share.
class SchedReader : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    declare_own(options);
    options.text({0, "time", "START,STOP", "only this range, in seconds, or a slice such as 0%-50%"}, time_);
    options.flag({'g', "call-graph", "", "show stacks where the recording has them (the default)"}, view_.stacks);
    options.flag({0, "only-recorded", "", "leave out the delays whose events the kernel withheld, as perf does"},
                 view_.only_recorded);
    options.flag({0, "json", "", "write JSON"}, view_.json);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    input_.declare_symbols(options);
    input_.declare_runtime_frames(options);
    options.lacks("-D --dump-raw-trace");
  }

  Result<int> run(Invocation& invocation) override {
    constexpr size_t kPerfsFrames = 5;
    Console& console = invocation.console;
    SONDE_TRY(invocation.refuse_operands());
    SONDE_TRY(settle(console));
    // The frames are counted once the scheduler's own are gone.
    view_.most_frames = std::exchange(input_.replay.max_stack, SIZE_MAX);
    if (console.as_perf && view_.most_frames == SIZE_MAX) view_.most_frames = kPerfsFrames;
    const auto recording = SONDE_TRY(input_.open(console));
    view_.inlined = input_.wants_inlined(*recording);
    const auto ranges = SONDE_TRY(replay::time_ranges_in(recording->metadata(), time_));
    if (ranges.size() > 1) return usage_error("--time takes one range here").with_hint("run it once for each");
    if (!ranges.empty()) view_.time = ranges.front();

    const std::unique_ptr<sched::View> view = make_view(view_, console.out());
    SONDE_TRY(view->begin(recording->replay(), "sonde sched record"));
    console.start_pager();
    view->start();
    SONDE_TRY(recording->play(*view));
    const std::vector<Notice> notices = view->finish(replay::shortcomings(*recording));
    SONDE_TRY(console.finish());
    replay::print_notices(console, notices);
    return 0;
  }

 protected:
  virtual void declare_own(OptionTable& options) = 0;
  virtual Status settle(const Console& console) = 0;
  virtual std::unique_ptr<sched::View> make_view(sched::ViewOptions view, Output& out) const = 0;

  sched::ViewOptions view_;

 private:
  InputOptions input_;
  std::string time_;
};

class SchedLatency : public SchedReader {
  void declare_own(OptionTable& options) override {
    options.parsed({'s', "sort", "KEY,...", "avg, max, switch, runtime or pid (default: the first four)"},
                   latency_.order, sched::parse_sort_keys);
    options.cpus({'C', "CPU", "LIST", "only the delays that ended on these CPUs"}, view_.cpus);
    options.flag({'p', "pids", "", "a row for each thread, not for each name"}, latency_.by_thread);
    options.value({0, "worst", "N", "explain the N longest delays (default 5)"}, [this](std::string_view text) {
      worst_ = parse_integer<size_t>(text);
      return worst_ ? Status() : fail("'{}' is not a whole number in range", text);
    });
  }

  Status settle(const Console& console) override {
    latency_.worst = worst_.value_or(console.as_perf ? 0 : latency_.worst);
    return {};
  }

  std::unique_ptr<sched::View> make_view(sched::ViewOptions view, Output& out) const override {
    return std::make_unique<sched::Latency>(std::move(view), latency_, out);
  }

  sched::LatencyOptions latency_;
  std::optional<size_t> worst_;
};

class SchedTimehist : public SchedReader {
  void declare_own(OptionTable& options) override {
    options.cpus({'C', "cpu", "LIST", "only these CPUs"}, view_.cpus);
    options.ids({'p', "pid", "LIST", "only these processes"}, shown_.pids);
    options.ids({'t', "tid", "LIST", "only these threads"}, shown_.tids);
    options.value({0, "prio", "LIST", "only these priorities, as in 0,120-129"}, [this](std::string_view text) {
      auto parsed = parse_cpu_list(text);
      if (parsed) shown_.priorities = parsed.take();
      return parsed ? Status() : fail("'{}' is not a list of priorities, such as 0,120-129", text);
    });
    options.flag({'s', "summary", "", "only a summary by thread"}, shown_.only_summary);
    options.flag({'S', "with-summary", "", "the events, and then that summary"}, shown_.with_summary);
    options.flag({'w', "wakeups", "", "show wake-ups, and who caused them"}, shown_.wakeups);
    options.flag({'M', "migrations", "", "show migrations"}, shown_.migrations);
    options.flag({'n', "next", "", "show the next task"}, shown_.next);
    options.flag({0, "state", "", "show the state in which each task left"}, shown_.state);
    options.flag({0, "show-prio", "", "show priorities"}, shown_.priority);
    options.flag({'V', "cpu-visual", "", "mark each event's CPU in a column of its own"}, shown_.cpu_visual);
    options.flag({'I', "idle-hist", "", "only idle time, summed by the thread that ran before"}, shown_.only_idle);
  }

  Status settle(const Console& /*console*/) override {
    if (!shown_.only_summary || (!shown_.wakeups && !shown_.next)) return {};
    return usage_error("-s shows no events, so -w and -n have nothing to add to").with_hint("use -S");
  }

  std::unique_ptr<sched::View> make_view(sched::ViewOptions view, Output& out) const override {
    return std::make_unique<sched::Timehist>(std::move(view), shown_, out);
  }

  sched::TimehistOptions shown_;
};

Result<CommandInfo> find_sched_verb(std::string_view verb) {
  if (abbreviates(verb, "record"))
    return CommandInfo{"sched record", "Record switches, wake-ups, run times and migrations",
                       "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -p PID [--tree]", create<SchedRecord>};
  if (abbreviates(verb, "latency"))
    return CommandInfo{"sched latency", "How long threads waited for a CPU, and why", "[OPTIONS]",
                       create<SchedLatency>};
  if (abbreviates(verb, "timehist"))
    return CommandInfo{"sched timehist", "Each turn on a CPU, with the wait before it", "[OPTIONS]",
                       create<SchedTimehist>};
  if (verb == "script") return find_command(verb);
  if (verb == "map" || abbreviates(verb, "replay"))
    return usage_error("sonde does not support perf's 'sched {}'", verb)
        .with_hint("'sonde convert --to timeline' draws the CPUs; stock perf reads sonde's recordings");
  return usage_error("'{}' is not a subcommand of sched", verb)
      .with_hint(suggest(verb, {"record", "latency", "timehist", "script"}, "use record, latency, timehist or script"));
}

class Sched : public Command {
 public:
  void declare(OptionTable& options) override { input_.declare_path(options); }

  Result<int> run(Invocation& invocation) override {
    if (invocation.operands.empty())
      return usage_error("sched needs a subcommand").with_hint("start with 'sonde sched record -- COMMAND'");
    const CommandInfo verb = SONDE_TRY(find_sched_verb(invocation.operands.front()));
    if (!input_.paths.empty() && verb.name == "sched record")
      return usage_error("-i names a recording to read").with_hint("use 'sonde sched record -o FILE'");
    std::vector<std::string> arguments;
    arguments.reserve(input_.paths.size() + invocation.operands.size());
    for (const std::string& path : input_.paths) arguments.push_back("--input=" + path);
    arguments.insert(arguments.end(), invocation.operands.begin() + 1, invocation.operands.end());
    return run_command(verb, arguments, invocation.console, invocation.command_line);
  }

 private:
  InputOptions input_;
};

}  // namespace

CommandInfo sched_command() {
  return {"sched", "Record the scheduler, and show who waited for a CPU and why",
          "record [OPTIONS] [--] COMMAND | -p PID | -a\nlatency [OPTIONS]\ntimehist [OPTIONS]\nscript [OPTIONS]",
          create<Sched>};
}

}  // namespace sonde::cmd
