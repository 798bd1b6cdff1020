#include "sonde/stat/stat.h"

#include "sonde/base/output_name.h"
#include "support/command.h"
#include "support/event_options.h"

namespace sonde::cmd {
namespace {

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
    options.parsed({'D', "delay", "MS", "start counting this long after the start"}, counts.delay_nanos,
                   parse_milliseconds);
    options.parsed({0, "timeout", "MS", "stop after counting this long"}, counts.timeout_nanos, parse_milliseconds);
    options.flag({'A', "no-aggr", "", "give each CPU's counts apart"}, counts.per_cpu);
    options.flag({0, "scale", "", "scale counts that had to share a counter (the default)"}, counts.scale);
    options.flag({'B', "big-num", "", "separate thousands (the default outside the C locale)"}, stat_.group_digits);
    options.text({'x', "field-separator", "SEP", "print separated values"}, stat_.separator);
    options.flag({'j', "json-output", "", "print a JSON object for each count"}, stat_.json);
    options.text({'o', "output", "FILE", "write there, not to standard error; - for standard output"}, stat_.path);
    options.flag({0, "append", "", "add to that file"}, stat_.append);
    options.number({0, "log-fd", "FD", "write to this descriptor"}, stat_.log_fd);
    options.lacks(
        "-g --group -M --metrics -S --sync -T --transaction --control --cputype --for-each-cgroup --hybrid-merge "
        "--interval-clear --iostat --metric-no-group --metric-no-merge --metric-only --no-csv-summary --no-merge "
        "--per-core --per-die --per-node --per-socket --per-thread --per-cache --percore-show-thread --post --pre "
        "--smi-cost --table --td-level --topdown -b --bpf-prog --bpf-counters --pfm-events");
  }

  Result<int> run(Invocation& invocation) override {
    const bool separated = !stat_.separator.empty();
    if (stat_.json)
      SONDE_TRY(check_extension(stat_.path, "JSON", ".json .txt"));
    else
      SONDE_TRY(check_extension(stat_.path,
                                separated ? "separated values" : "a table: -j gives JSON, and -x, gives CSV",
                                separated ? ".csv .tsv .txt" : ".txt"));
    return counting::run_stat(stat_, invocation.operands, invocation.console);
  }

 private:
  counting::StatOptions stat_;
};

}  // namespace

CommandInfo stat_command() {
  return {"stat", "Count events for a command, running processes or the whole system",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -G CGROUP", create<Stat>};
}

}  // namespace sonde::cmd
