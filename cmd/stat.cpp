#include "sonde/stat/stat.h"

#include "sonde/base/output_name.h"
#include "sonde/capture/description.h"
#include "support/command.h"
#include "support/event_options.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

void declare_rows(OptionTable& options, counting::RowOptions& rows) {
  using enum counting::Aggregation;
  const auto divide = [&](const OptionName& name, counting::Aggregation by) {
    options.action(name, [&rows, by] { rows.aggregation = by; });
  };
  options.action({'A', "no-aggr", "", "give each CPU's counts apart"}, [&rows] { rows.aggregation = kCpu; });
  options.negation([&rows] { rows.aggregation = kGlobal; });
  divide({0, "per-thread", "", "give each thread's"}, kThread);
  divide({0, "per-core", "", "give each core's"}, kCore);
  options.attached_value({0, "per-cache", "LEVEL", "give each cache's, of a level such as L2 (default: the last)"},
                         [&rows](std::optional<std::string_view> level) -> Status {
                           rows.aggregation = kCache;
                           if (level && lower_case(*level).starts_with('l'))
                             rows.cache_level = parse_integer<int>(level->substr(1));
                           return !level || rows.cache_level ? Status() : fail("a level is L1, L2, L3 or the like");
                         });
  divide({0, "per-cluster", "", "give each cluster's"}, kCluster);
  divide({0, "per-die", "", "give each die's"}, kDie);
  divide({0, "per-socket", "", "give each socket's"}, kSocket);
  divide({0, "per-node", "", "give each NUMA node's"}, kNode);
  options.flag({0, "no-merge", "", "give each box of an uncore PMU apart"}, rows.keeps_boxes_apart);
  options.flag({0, "hybrid-merge", "", "add up the types of core of a hybrid CPU"}, rows.merges_core_types);
}

class Stat : public Command {
 public:
  void declare(OptionTable& options) override {
    counting::CountOptions& counts = stat_.counting;
    declare_events(options, counts.events);
    declare_target(options, counts.target);
    options.counter({'d', "detailed", "", "add cache events; twice or three times for more"}, counts.detail);
    options.flag({'n', "null", "", "count nothing: only time the command"}, counts.no_events);
    options.number({'r', "repeat", "N", "run the command N times, and give the mean and its error; 0 for ever"},
                   stat_.repeat);
    options.parsed({'I', "interval-print", "MS", "print the counts of each interval"}, counts.interval_nanos,
                   parse_milliseconds);
    options.number({0, "interval-count", "N", "stop after N intervals"}, counts.most_intervals);
    options.flag({0, "summary", "", "print the totals after the intervals"}, stat_.summary);
    options.flag({0, "no-csv-summary", "", "do not start separated totals with the field 'summary'"},
                 stat_.hides_summary_mark);
    options.flag({0, "interval-clear", "", "clear the screen before each interval"}, stat_.clears_screen);
    options.flag({0, "table", "", "with -r, also list each run's time"}, stat_.lists_runs);
    options.text({0, "pre", "COMMAND", "a shell command to run before each run"}, stat_.before);
    options.text({0, "post", "COMMAND", "and one after it"}, stat_.after);
    options.flag({'S', "sync", "", "write out the disks' caches before each run"}, stat_.syncs);
    declare_control(options, counts.delay_nanos, counts.starts_disabled, counts.control);
    options.list({0, "for-each-cgroup", "NAME,...", "count every event in each of these; a name may be a pattern"},
                 counts.each_cgroup, ',');
    options.text({0, "cputype", "TYPE", "on a hybrid CPU, count only on these cores, such as atom"},
                 counts.sources.core_type);
    options.parsed({0, "timeout", "MS", "stop after counting this long"}, counts.timeout_nanos, parse_milliseconds);
    declare_rows(options, counts.rows);
    options.flag({0, "scale", "", "scale counts that had to share a counter (the default)"}, counts.rows.scale);
    options.flag({'B', "big-num", "", "separate thousands (the default outside the C locale)"}, stat_.group_digits);
    options.text({'x', "field-separator", "SEP", "print separated values"}, stat_.separator);
    options.flag({'j', "json-output", "", "print a JSON object for each count"}, stat_.json);
    options.text({'o', "output", "FILE", "write there, not to standard error; - for standard output"}, stat_.path);
    options.flag({0, "append", "", "add to that file"}, stat_.append);
    options.number({0, "log-fd", "FD", "write to this descriptor"}, stat_.log_fd);
    options.lacks(
        "-g --group -M --metrics -T --transaction --iostat --metric-no-group --metric-no-merge --metric-no-threshold "
        "--metric-only "
        "--percore-show-thread --record-tpebs --smi-cost --td-level --topdown -b --bpf-prog --bpf-counters "
        "--bpf-attr-map --pfm-events");
  }

  void declare_settings(SettingTable& settings) override {
    settings.value("stat.big-num", [this](std::string_view text) -> Status {
      if (!SONDE_TRY(SettingTable::parse_truth(text))) stat_.group_digits = false;
      return {};
    });
    settings.flag("stat.no-csv-summary", stat_.hides_summary_mark);
    settings.lacks("stat.bpf-counter-events");
  }

  Result<int> run(Invocation& invocation) override {
    const bool has_mode = !invocation.operands.empty() && invocation.separator != 0;
    const std::string mode = has_mode ? invocation.operands.front() : "";
    if ((mode == "record" || mode == "report") && !SONDE_TRY(read_options_of(mode, invocation))) return 0;
    const bool separated = !stat_.separator.empty();
    if (stat_.json)
      SONDE_TRY(check_extension(stat_.path, "JSON", ".json .txt"));
    else
      SONDE_TRY(check_extension(stat_.path,
                                separated ? "separated values" : "a table: -j gives JSON, and -x, gives CSV",
                                separated ? ".csv .tsv .txt" : ".txt"));
    if (mode != "report") return counting::run_stat(stat_, invocation.operands, invocation.console);
    SONDE_TRY(invocation.refuse_operands());
    const auto recording = SONDE_TRY(input_.open(invocation.console));
    SONDE_TRY(counting::report_stored_counts(recording->reader(), stat_, invocation.console));
    return 0;
  }

 private:
  // The mode's word stopped the parser, and options may follow it. False where they ask for help, which is then given.
  Result<bool> read_options_of(std::string_view mode, Invocation& invocation) {
    OptionTable options;
    if (mode == "record") {
      options = options_of(*this, invocation.console);
    } else {
      input_.declare_path(options, "the file of 'stat record'");
      declare_rows(options, stat_.counting.rows);
    }
    const std::string table_path = std::exchange(stat_.path, "perf.data");
    OptionTable::Parsed rest =
        SONDE_TRY(parse_options(options, std::span(invocation.operands).subspan(1), invocation.console));
    if (rest.wants_help) print_help(SONDE_TRY(find_command("stat")), options, invocation.console.out());
    invocation.operands = std::move(rest.operands);
    // After "record", -o names the store.
    const std::string store = std::exchange(stat_.path, table_path);
    if (mode != "record") return !rest.wants_help;
    SONDE_TRY(check_extension(store, "a recording", ".data"));
    stat_.store = store;
    stat_.origin.version = fmt::format("sonde {}", version());
    stat_.origin.command_line = invocation.command_line;
    capture::describe_host(stat_.counting.sources, stat_.origin);
    return !rest.wants_help;
  }

  InputOptions input_;
  counting::StatOptions stat_;
};

}  // namespace

CommandInfo stat_command() {
  return {"stat", "Count events for a command, running processes or the whole system",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -G CGROUP\nrecord "
          "[OPTIONS] [-o FILE] [--] COMMAND\n[OPTIONS] report [-i FILE] [-A]",
          create<Stat>};
}

}  // namespace sonde::cmd
