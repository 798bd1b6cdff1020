#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "sonde/counts/print.h"
#include "support/command.h"
#include "support/count_session.h"

namespace sonde::cmd {
namespace {

// As in perf, the C locale has no separators, and scripts rely on that.
bool locale_groups_digits() {
  for (const char* variable : {"LC_ALL", "LC_NUMERIC", "LANG"})
    if (const std::string name = environment(variable); !name.empty())
      return name != "C" && name != "POSIX" && !name.starts_with("C.");
  return false;
}

Result<uint64_t> parse_milliseconds(std::string_view text) { return parse_duration(text, kNanosPerSecond / 1000); }

class Stat : public Command {
 public:
  void declare(OptionTable& options) override {
    counting_.events.declare(options);
    counting_.target.declare(options);
    options.counter({'d', "detailed", "", "add cache events; twice or three times for more"}, counting_.detail);
    options.flag({'n', "null", "", "count nothing: only time the command"}, counting_.no_events);
    options.number({'r', "repeat", "N", "run the command N times, and give the mean and its error; 0 for ever"},
                   repeat_);
    options.parsed({'I', "interval-print", "MS", "print the counts of each interval"}, counting_.interval_nanos,
                   parse_milliseconds);
    options.number({0, "interval-count", "N", "stop after N intervals"}, counting_.most_intervals);
    options.flag({0, "summary", "", "print the totals after the intervals"}, summary_);
    options.parsed({'D', "delay", "MS", "start counting this long after the start"}, counting_.delay_nanos,
                   parse_milliseconds);
    options.parsed({0, "timeout", "MS", "stop after counting this long"}, counting_.timeout_nanos, parse_milliseconds);
    options.flag({'A', "no-aggr", "", "give each CPU's counts apart"}, counting_.per_cpu);
    options.flag({0, "scale", "", "scale counts that had to share a counter (the default)"}, counting_.scale);
    options.flag({'B', "big-num", "", "separate thousands (the default outside the C locale)"}, group_digits_);
    options.text({'x', "field-separator", "SEP", "print separated values"}, separator_);
    options.flag({'j', "json-output", "", "print a JSON object for each count"}, json_);
    options.text({'o', "output", "FILE", "write there, not to standard error; - for standard output"}, path_);
    options.flag({0, "append", "", "add to that file"}, append_);
    options.number({0, "log-fd", "FD", "write to this descriptor"}, log_fd_);
    options.lacks(
        "-g --group -M --metrics -S --sync -T --transaction --control --cputype --for-each-cgroup --hybrid-merge "
        "--interval-clear --iostat --metric-no-group --metric-no-merge --metric-only --no-csv-summary --no-merge "
        "--per-core --per-die --per-node --per-socket --per-thread --per-cache --percore-show-thread --post --pre "
        "--smi-cost --table --td-level --topdown -b --bpf-prog --bpf-counters --pfm-events");
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(check(invocation));
    Console& console = invocation.console;
    UniqueFd file;
    if (!path_.empty() && path_ != "-")
      file = SONDE_TRY(open_file(path_, O_WRONLY | O_CREAT | (append_ ? O_APPEND : 0)));
    Output out(file ? file.get() : path_ == "-" ? STDOUT_FILENO : log_fd_, file ? path_ : "the counts");
    CountSession session(counting_, invocation.operands, console,
                         SONDE_TRY(SignalWatcher::create({SIGINT, SIGTERM, SIGHUP, SIGCHLD})));
    const counts::Style style = make_style(session.title());

    bool has_begun = false;
    const auto print = [&](const counts::Table& table) -> Status {
      if (!std::exchange(has_begun, true)) {
        if (file) begin_file(file.get(), out);
        if (table.timestamp) counts::print_interval_heading(counting_.per_cpu, style, out);
      }
      counts::print_table(table, style, out);
      return out.flush();
    };
    int status = 0;
    for (uint64_t run = 0; (repeat_ == 0 || run < repeat_) && !session.interrupted(); ++run)
      if (const int ended = SONDE_TRY(session.run(print))) status = ended;
    if (!counting_.interval_nanos || summary_) SONDE_TRY(print(session.table()));
    // A note would spoil separated values or JSON on standard error.
    if (session.counted_user_space_only() && (style.format == counts::Style::Format::kText || !path_.empty()))
      console.note(
          "kernel.perf_event_paranoid keeps this user to user space (:u); run as root to count the kernel too");
    return status;
  }

 private:
  Status check(const Invocation& invocation) const {
    if (json_ && !separator_.empty()) return usage_error("-x and --json exclude each other");
    if (!path_.empty() && log_fd_ != STDERR_FILENO) return usage_error("-o and --log-fd exclude each other");
    if (::fcntl(log_fd_, F_GETFD) < 0) return usage_error("descriptor {} is not open", log_fd_);
    if (repeat_ != 1 && invocation.operands.empty()) return usage_error("-r needs a command to repeat");
    if (repeat_ != 1 && counting_.interval_nanos) return usage_error("-r and -I exclude each other");
    if (counting_.most_intervals && !counting_.interval_nanos) return usage_error("--interval-count needs -I");
    return {};
  }

  counts::Style make_style(std::string title) const {
    using Format = counts::Style::Format;
    return {json_                ? Format::kJson
            : separator_.empty() ? Format::kText
                                 : Format::kSeparated,
            separator_ == "\\t" ? "\t" : separator_, group_digits_.value_or(locale_groups_digits()), std::move(title)};
  }

  // The old contents go only now, so that a command that cannot start leaves them alone.
  void begin_file(int fd, Output& out) const {
    if (!append_ && ::ftruncate(fd, 0) != 0) return;  // a pipe or a device
    const time_t now = ::time(nullptr);
    char text[32];
    if (!json_ && ::ctime_r(&now, text)) out.print("# started on {}\n", text);
  }

  CountOptions counting_;
  uint64_t repeat_ = 1;
  bool summary_ = false, json_ = false, append_ = false;
  std::optional<bool> group_digits_;
  std::string separator_, path_;
  int log_fd_ = STDERR_FILENO;
};

}  // namespace

CommandInfo stat_command() {
  return {"stat", "Count events for a command, running processes or the whole system",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -G CGROUP", create<Stat>};
}

}  // namespace sonde::cmd
