#include "sonde/stat/stat.h"

#include <fcntl.h>

#include <ctime>

#include "sonde/base/replaced_file.h"
#include "sonde/stat/print.h"

namespace sonde::counting {
namespace {

// As in perf, the C locale has no separators, and scripts rely on that.
bool locale_groups_digits() {
  for (const char* variable : {"LC_ALL", "LC_NUMERIC", "LANG"})
    if (const std::string name = environment(variable); !name.empty())
      return name != "C" && name != "POSIX" && !name.starts_with("C.");
  return false;
}

Status check_stat_options(const StatOptions& options, bool has_command) {
  const CountOptions& counting = options.counting;
  if (options.json && !options.separator.empty()) return usage_error("-x and --json exclude each other");
  if (!options.path.empty() && options.log_fd != STDERR_FILENO)
    return usage_error("-o and --log-fd exclude each other");
  if (::fcntl(options.log_fd, F_GETFD) < 0) return usage_error("descriptor {} is not open", options.log_fd);
  if (options.repeat != 1 && !has_command) return usage_error("-r needs a command to repeat");
  if (options.repeat != 1 && counting.interval_nanos) return usage_error("-r and -I exclude each other");
  if (counting.most_intervals && !counting.interval_nanos) return usage_error("--interval-count needs -I");
  return {};
}

Style style_for(const StatOptions& options, std::string title) {
  Style style;
  if (!options.separator.empty()) style.format = Style::Format::kSeparated;
  if (options.json) style.format = Style::Format::kJson;
  style.separator = options.separator == "\\t" ? "\t" : options.separator;
  style.group_digits = options.group_digits.value_or(locale_groups_digits());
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
    if (!has_begun_) begin(table);
    print_table(table, style_, out_);
    SONDE_TRY(out_.flush());
    return file_ ? file_->commit() : Status();
  }
  Status finish(const Console& console) { return file_ ? file_->finish(console) : Status(); }

 private:
  void begin(const Table& first) {
    has_begun_ = true;
    if (file_ && !is_stream(options_.path) && !options_.json) {
      const time_t now = ::time(nullptr);
      char text[32];
      if (::ctime_r(&now, text)) out_.print("# started on {}\n", text);
    }
    if (first.timestamp) print_interval_heading(options_.counting.per_cpu, style_, out_);
  }

  const StatOptions& options_;
  std::optional<ReplacedFile> file_;
  Output out_;
  Style style_;
  bool has_begun_ = false;
};

}  // namespace

Result<int> run_stat(const StatOptions& options, const std::vector<std::string>& command, const Console& console) {
  SONDE_TRY(check_stat_options(options, !command.empty()));
  std::optional<ReplacedFile> file;
  if (!options.path.empty()) {
    const auto previous = options.append ? ReplacedFile::Previous::kAppend : ReplacedFile::Previous::kOverwrite;
    file.emplace(SONDE_TRY(ReplacedFile::open(options.path, previous)));
  }
  CountSession session(options.counting, command, console, SONDE_TRY(RunLoop::create()));
  const Style style = style_for(options, session.title());
  TableWriter writer(options, std::move(file), style);

  int status = 0;
  for (uint64_t run = 0; options.repeat == 0 || run < options.repeat; ++run) {
    const int ended = SONDE_TRY(session.run([&](const Table& interval) { return writer.print(interval); }));
    if (ended != 0) status = ended;
    if (session.interrupted()) break;
  }
  if (!options.counting.interval_nanos || options.summary) SONDE_TRY(writer.print(session.table()));
  SONDE_TRY(writer.finish(console));
  // A note would spoil separated values or JSON on standard error.
  if (session.counted_user_space_only() && (style.format == Style::Format::kText || !options.path.empty()))
    console.note("kernel.perf_event_paranoid keeps this user to user space (:u); run as root to count the kernel too");
  return status;
}

}  // namespace sonde::counting
