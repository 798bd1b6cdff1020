#include "sonde/stat/stat.h"

#include <fcntl.h>

#include <ctime>

#include <langinfo.h>
#include <clocale>
#include "sonde/base/replaced_file.h"
#include "sonde/stat/print.h"
#include "sonde/stat/stored_counts.h"

namespace sonde::counting {
namespace {

// As in perf, the C locale has no separators, nor has one that is named but not installed. Scripts rely on that.
bool locale_groups_digits() {
  const std::unique_ptr<std::remove_pointer_t<locale_t>, decltype(&::freelocale)> locale(
      ::newlocale(LC_ALL_MASK, "", nullptr), ::freelocale);
  return locale && *::nl_langinfo_l(THOUSEP, locale.get()) != '\0';
}

Status run_hook(std::string_view option, const std::string& command) {
  if (command.empty()) return {};
  Workload hook = SONDE_TRY(Workload::spawn({"/bin/sh", "-c", command}));
  SONDE_TRY(hook.start());
  const int status = hook.wait();
  return status == 0 ? Status() : fail("the command of {} exited with {}", option, status);
}

Status check_stat_options(const StatOptions& options, bool has_command) {
  const CountOptions& counting = options.counting;
  if (options.json && !options.separator.empty()) return usage_error("-x and --json exclude each other");
  if (!options.path.empty() && options.log_fd != STDERR_FILENO)
    return usage_error("-o and --log-fd exclude each other");
  if (::fcntl(options.log_fd, F_GETFD) < 0) return usage_error("descriptor {} is not open", options.log_fd);
  if (options.repeat != 1 && !has_command) return usage_error("-r needs a command to repeat");
  if (options.repeat != 1 && counting.interval_nanos) return usage_error("-r and -I exclude each other");
  if (options.repeat != 1 && counting.rows.aggregation == Aggregation::kThread)
    return usage_error("-r and --per-thread exclude each other");
  if (!options.store.empty() && (options.repeat != 1 || counting.no_events || !counting.rows.scale ||
                                 counting.rows.aggregation > Aggregation::kCpu))
    return usage_error("'stat record' stores the scaled counts of one run, as a whole or with -A by CPU");
  if (options.lists_runs && options.repeat < 2) return usage_error("--table needs -r with 2 runs or more");
  if (!counting.each_cgroup.empty() && !counting.events.cgroups.empty())
    return usage_error("-G and --for-each-cgroup exclude each other");
  if (counting.most_intervals && !counting.interval_nanos) return usage_error("--interval-count needs -I");
  return {};
}

Style style_for(const StatOptions& options, std::string title, bool as_perf) {
  Style style;
  if (!options.separator.empty()) style.format = Style::Format::kSeparated;
  if (options.json) style.format = Style::Format::kJson;
  style.separator = options.separator == "\\t" ? "\t" : options.separator;
  const bool always_groups = options.group_digits == true && !as_perf;
  style.group_digits = style.format == Style::Format::kText && options.group_digits != false &&
                       (always_groups || locale_groups_digits());
  style.marks_summary = options.summary && !options.hides_summary_mark;
  style.lists_runs = options.lists_runs;
  const capture::Target& target = options.counting.target.target;
  style.hides_idle_threads = options.counting.rows.aggregation == Aggregation::kThread && !target.attaches();
  style.title = std::move(title);
  return style;
}

// Where the tables go. A file's old contents give way only to the first table, so that a command that cannot start
// leaves them alone.
class TableWriter {
 public:
  TableWriter(const StatOptions& options, std::optional<ReplacedFile> file, Style style)
      : options_(options),
        file_(std::move(file)),
        out_(file_ ? file_->fd() : options.log_fd, file_ ? file_->name() : "the counts"),
        style_(std::move(style)) {}

  Status print(const Table& table) {
    constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";
    const bool clears = options_.clears_screen && table.timestamp;
    const bool needs_heading = table.timestamp && (clears || !has_begun_);
    if (!has_begun_) begin();
    if (clears) out_.write(kClearScreen);
    if (needs_heading) print_interval_heading(table.aggregation, style_, out_);
    print_table(table, style_, out_);
    SONDE_TRY(out_.flush());
    return file_ ? file_->commit() : Status();
  }
  Status finish(const Console& console) { return file_ ? file_->finish(console) : Status(); }

 private:
  void begin() {
    has_begun_ = true;
    if (file_ && !is_stream(options_.path) && !options_.json) {
      const time_t now = ::time(nullptr);
      char text[32];
      if (::ctime_r(&now, text)) out_.print("# started on {}\n", text);
    }
  }

  const StatOptions& options_;
  std::optional<ReplacedFile> file_;
  Output out_;
  Style style_;
  bool has_begun_ = false;
};

Result<std::optional<ReplacedFile>> open_table_file(const StatOptions& options) {
  if (options.path.empty()) return std::optional<ReplacedFile>();
  const auto previous = options.append ? ReplacedFile::Previous::kAppend : ReplacedFile::Previous::kOverwrite;
  return std::optional(SONDE_TRY(ReplacedFile::open(options.path, previous)));
}

}  // namespace

Status report_stored_counts(perfdata::Reader& reader, const StatOptions& options, const Console& console) {
  const Aggregation aggregation = options.counting.rows.aggregation;
  if (aggregation > Aggregation::kCpu) return usage_error("stored counts are shown as a whole, or with -A by CPU");
  const std::vector<Table> tables = SONDE_TRY(read_stored_counts(reader, aggregation == Aggregation::kCpu));
  const std::string title = reader.facts().pipe_mode ? "pipe" : join(reader.metadata().command_line, " ");
  TableWriter writer(options, SONDE_TRY(open_table_file(options)),
                     style_for(options, fmt::format("'{}'", title), console.as_perf));
  for (const Table& table : tables) SONDE_TRY(writer.print(table));
  console.show(reader.notices());
  return writer.finish(console);
}

Result<int> run_stat(const StatOptions& options, const std::vector<std::string>& command, const Console& console) {
  SONDE_TRY(check_stat_options(options, !command.empty()));
  std::optional<ReplacedFile> file = SONDE_TRY(open_table_file(options));
  std::optional<CountStore> store;
  if (!options.store.empty()) store.emplace(SONDE_TRY(CountStore::open(options.store, options.origin)));
  const bool stores_to_pipe = options.store == "-";
  CountSession session(options.counting, command, console,
                       SONDE_TRY(RunLoop::create({}, {.diverts_command_output = stores_to_pipe})),
                       SONDE_TRY(ControlChannel::open(options.counting.control)));
  const Style style = style_for(options, session.title(), console.as_perf);
  TableWriter writer(options, std::move(file), style);

  const auto print = [&](const Table& table) {
    return stores_to_pipe || (console.as_perf && console.quiet) ? Status() : writer.print(table);
  };
  const auto on_interval = [&](const Table& table) -> Status {
    if (store) SONDE_TRY(store->add(table));
    return print(table);
  };
  int status = 0;
  for (uint64_t run = 0; options.repeat == 0 || run < options.repeat; ++run) {
    SONDE_TRY(run_hook("--pre", options.before));
    if (options.syncs) ::sync();
    const int ended = SONDE_TRY(session.run(on_interval));
    // perf does not count a signal as a failure.
    if (ended != 0 && !(console.as_perf && session.fatal_signal())) status = ended;
    if (const Status done = run_hook("--post", options.after); !done) {
      console.warn(done.error());
      status = 1;
      break;
    }
    if (session.interrupted()) break;
  }
  if (!options.counting.interval_nanos || options.summary) SONDE_TRY(print(session.table()));
  SONDE_TRY(writer.finish(console));
  if (store) {
    SONDE_TRY(store->add(session.table()));
    SONDE_TRY(store->finish(console));
  }
  // A note would spoil separated values or JSON on standard error.
  if (session.counted_user_space_only() && (style.format == Style::Format::kText || !options.path.empty()))
    console.note("kernel.perf_event_paranoid keeps this user to user space (:u); run as root to count the kernel too");
  return status;
}

}  // namespace sonde::counting
