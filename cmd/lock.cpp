#include "sonde/lock/contention.h"
#include "sonde/lock/naming.h"
#include "support/analyses.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class Lock : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.flag({'b', "use-bpf", "", "trace now, as a command or a target implies"}, is_live_);
    declare_traced(options, recorder_);
    options.list({0, "cgroup-filter", "NAME", "the same as -G"}, recorder_.events.cgroups, ',');
    options.parsed({0, "duration", "TIME", "stop after this long"}, recorder_.duration_nanos, record::parse_time_limit);
    declare_rows(options);
    declare_text(options);
    input_.declare_symbols(options);
    options.needless({0, "stack-skip", "N", "no effect: the lock's own frames are known by name"});
    options.lacks("-D --dump-raw-trace --lock-cgroup --tid");
  }

  Result<int> run(Invocation& invocation) override {
    const std::string verb = invocation.operands.empty() ? "" : invocation.operands.front();
    if (!abbreviates(verb, "record") && !abbreviates(verb, "contention"))
      return (verb.empty() ? usage_error("say what to do") : usage_error("sonde does not support 'lock {}'", verb))
          .with_hint("use 'sonde lock contention' or 'sonde lock record'");
    const auto rest = std::span(invocation.operands).subspan(1);
    if (abbreviates(verb, "record")) {
      const script::AnalysisInfo info{.summary = "waits for locks",
                                      .create = script::create_analysis<lock::Contention>};
      return record_for_analysis(info, "lock record", rest, invocation);
    }
    const OptionTable options = options_of(*this, invocation.console);
    const OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, rest, invocation.console));
    if (!parsed.wants_help) return analyse(parsed.operands, invocation);
    print_help(SONDE_TRY(find_command("lock")), options, invocation.console.out());
    return 0;
  }

 private:
  void declare_rows(OptionTable& options) {
    const auto view = [&](const OptionName& name, lock::View which) {
      options.attempt(name, [this, which]() -> Status {
        const lock::View before = std::exchange(contention_.style.view, which);
        return before == lock::View::kCaller || before == which ? Status() : fail("-l, -t and -o exclude each other");
      });
    };
    view({'l', "lock-addr", "", "a row for each lock, and not for each caller"}, lock::View::kLock);
    view({'t', "threads", "", "a row for each thread that waited"}, lock::View::kWaiter);
    view({'o', "lock-owner", "", "a row for each thread that released"}, lock::View::kReleaser);
    options.list({'Y', "type-filter", "LIST", "only these types, such as spinlock, mutex or futex"}, contention_.types,
                 ',');
    options.list({'L', "lock-filter", "LIST", "only the locks of these names or addresses"}, contention_.locks, ',');
    options.list({'S', "callstack-filter", "LIST", "only waits with one of these in a function's name"},
                 contention_.functions, ',');
    options.parsed({'M', "map-nr-entries", "N", "keep at most this many rows (default: 16384)"},
                   contention_.most_rows_kept, record::parse_positive);
  }

  void declare_text(OptionTable& options) {
    lock::TableStyle& style = contention_.style;
    options.parsed({'k', "key", "FIELD", "sort by contended, wait_total (the default), wait_max, wait_min or avg_wait"},
                   style.order, lock::parse_figure);
    options.value({'F', "field", "LIST", "print these of them"}, [&style](std::string_view list) -> Status {
      style.columns.clear();
      for (const std::string_view name : split(list, ',')) style.columns.push_back(SONDE_TRY(lock::parse_figure(name)));
      return {};
    });
    options.number({'E', "entries", "N", "print only the first N rows"}, style.most_rows);
    options.flag({'g', "", "", "print the stacks of those who waited, and of those who released"}, style.has_stacks);
    options.number({0, "max-stack", "N", "print at most this many frames of each"}, style.most_frames);
    options.text({'x', "field-separator", "SEP", "put SEP between columns, with times in nanoseconds"},
                 style.separator);
    options.flag({0, "json", "", "print JSON, with every stack"}, contention_.json);
    options.text({0, "output", "FILE", "write the table there"}, output_);
  }

  Result<int> analyse(const std::vector<std::string>& command, Invocation& invocation) {
    Console& console = invocation.console;
    for (const std::string& type : contention_.types) SONDE_TRY(lock::check_type(type));
    contention_.style.has_heading = !console.quiet;
    contention_.style.has_stacks |= console.verbosity > 0;
    if (output_.empty() && console.as_perf) output_ = "/dev/stderr";
    lock::Contention contention(contention_);
    if (!is_live_ && command.empty() && !names_live_target(recorder_, {}))
      return analyse_recording(contention, input_, console, output_);
    if (!input_.paths.empty())
      return usage_error("-i names a recording, so there is nothing to trace")
          .with_hint("drop either -i or the target");
    sign_recording(invocation, recorder_);
    return analyse_live(contention, recorder_, input_, command, console, output_);
  }

  InputOptions input_;
  record::RecorderOptions recorder_;
  lock::ContentionOptions contention_;
  std::string output_;
  bool is_live_ = false;
};

}  // namespace

CommandInfo lock_command() {
  return {"lock", "Show waits for kernel locks and futexes, and who released them",
          "contention [OPTIONS] [-a | -p PID] [-- COMMAND...]\ncontention [OPTIONS] [-i FILE]\n"
          "record [RECORD OPTIONS] [-- COMMAND...]",
          create<Lock>};
}

}  // namespace sonde::cmd
