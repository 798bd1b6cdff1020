#include "support/file_sink.h"

#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "sonde/base/progress.h"

namespace sonde::cmd {
namespace {

// PATH.YYYYMMDDhhmmss and hundredths, as perf names them; always later than `previous`.
std::string timestamped(const std::string& path, std::string_view previous) {
  for (uint64_t hundredths = capture::clock_nanos(CLOCK_REALTIME) / 10'000'000;; ++hundredths) {
    const auto seconds = static_cast<time_t>(hundredths / 100);
    tm local{};
    char text[32];
    ::strftime(text, sizeof text, "%Y%m%d%H%M%S", ::localtime_r(&seconds, &local));
    std::string name = fmt::format("{}.{}{:02}", path, text, hundredths % 100);
    if (name != previous && !path_exists(name)) return name;
  }
}

}  // namespace

Result<int> record_to_file(const RecordOptions& options, const std::vector<std::string>& command,
                           Invocation& invocation, const EventFeed* feed) {
  const FileOptions& file = options.file;
  SONDE_TRY(file.check());
  const bool has_many_files = file.switching.enabled() || file.overwrite;
  if ((has_many_files || file.timestamp_name) && is_stream(file.path))
    return usage_error("--switch-output, --overwrite and --timestamp-filename need -o to name a file");

  std::optional<FileSink> sink;  // outlives the session, whose thread writes to it
  const auto session = SONDE_TRY(RecordSession::open(
      options.capture, {command, feed, file.compression_level || has_many_files, file.path == "-"}, invocation));
  constexpr uint64_t kFlightBytesPerCpu = uint64_t{1} << 20;
  const uint64_t asked = options.capture.sampling.ring_bytes;
  sink.emplace(file, session->metadata(), (asked ? asked : kFlightBytesPerCpu) * session->sampler().ring_count(),
               invocation.console);
  SONDE_TRY(sink->open());
  SONDE_TRY(session->start(*sink));
  SONDE_TRY(sink->install());
  if (command.empty() && !options.capture.duration_nanos && ::isatty(STDERR_FILENO))
    invocation.console.note("recording; press Ctrl-C to stop");
  SONDE_TRY(session->run());
  const int status = session->end_workload();
  if (!sink->wants_more()) invocation.console.note("stopped at --max-size");
  invocation.console.note(
      fmt::format("{}; {} lost", sink->summary(), session->lost() ? format_count(session->lost()) : "nothing"));
  return status;
}

FileSink::FileSink(const FileOptions& options, perfdata::Metadata metadata, uint64_t flight_bytes,
                   const Console& console)
    : options_(options), metadata_(std::move(metadata)), console_(console), flight_capacity_(flight_bytes) {
  if (options.switching.enabled() || options.overwrite)
    ledger_.emplace(capture::RecordLayout(metadata_.events.front().attr.sample_type));
}

Status FileSink::open() {
  file_ = SONDE_TRY(OutputFile::create(options_, metadata_));
  opened_at_ = monotonic_nanos();
  return {};
}

Status FileSink::install() {
  if (options_.overwrite) return file_.reset(), Status();
  return file_->install(options_.timestamp_name && !ledger_ ? timestamped(options_.path, "") : options_.path);
}

Status FileSink::write(std::string_view records) {
  if (options_.overwrite) return remember(records), Status();
  if (ledger_) ledger_->observe(records);
  return write_within_limit(records);
}

Status FileSink::write_within_limit(std::string_view records) {
  while (!full_ && options_.max_bytes && bytes_ + file_->size() + records.size() > options_.max_bytes) {
    // Once compressed, what is buffered may leave room for more.
    SONDE_TRY(file_->flush());
    const uint64_t room = options_.max_bytes - std::min(options_.max_bytes, bytes_ + file_->size());
    size_t fits = 0;
    while (fits < records.size() && fits + perfdata::Record{&records[fits]}.size() <= room)
      fits += perfdata::Record{&records[fits]}.size();
    full_ = fits == 0;
    SONDE_TRY(file_->write(records.substr(0, fits)));
    records.remove_prefix(fits);
  }
  return full_ ? Status() : file_->write(records);
}

void FileSink::remember(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (flight_.empty() || flight_.back().ends_round || flight_.back().records.size() > flight_capacity_ / 32)
      flight_.emplace_back();
    flight_.back().records += record.bytes();
  });
  flight_bytes_ += records.size();
  for (; flight_bytes_ > flight_capacity_ && flight_.size() > 1; flight_.pop_front()) {
    ledger_->observe(flight_.front().records);
    if (flight_.front().ends_round) ledger_->end_round();
    flight_bytes_ -= flight_.front().records.size();
  }
}

Status FileSink::write_remembered() {
  SONDE_TRY(open());
  // Named at once, so that a write that fails part of the way leaves what it can.
  SONDE_TRY(file_->install(timestamped(options_.path, kept_paths_.empty() ? "" : kept_paths_.back())));
  SONDE_TRY(file_->write(ledger_->summary()));
  for (const Block& block : flight_) {
    SONDE_TRY(write_within_limit(block.records));
    if (block.ends_round) SONDE_TRY(file_->end_round());
  }
  return {};
}

Status FileSink::end_round() {
  const FileOptions::Switching& switching = options_.switching;
  if (options_.overwrite) {
    if (!flight_.empty()) flight_.back().ends_round = true;
  } else {
    if (ledger_) ledger_->end_round();
    SONDE_TRY(file_->end_round());
    if (switching.bytes && file_->size() >= switching.bytes) {
      SONDE_TRY(file_->flush());
      if (file_->size() >= switching.bytes && file_->samples()) return switch_file();
    }
  }
  return switching.nanos && monotonic_nanos() - opened_at_ >= switching.nanos ? switch_file() : Status();
}

Status FileSink::snapshot() { return ledger_ ? switch_file() : Status(); }

Status FileSink::switch_file() {
  if (full_) return {};
  if (options_.overwrite) SONDE_TRY(write_remembered());
  const uint64_t samples = file_->samples();
  SONDE_TRY(close_file(!options_.overwrite));
  console_.note(fmt::format("wrote {} samples to {}", format_count(samples), kept_paths_.back()));
  if (options_.overwrite) return {};
  SONDE_TRY(open());
  SONDE_TRY(file_->install(options_.path));
  return file_->write(ledger_->summary());
}

Status FileSink::close_file(bool add_timestamp) {
  SONDE_TRY(file_->finish(console_));
  if (add_timestamp)
    SONDE_TRY(file_->install(timestamped(options_.path, kept_paths_.empty() ? "" : kept_paths_.back())));
  ++files_;
  samples_ += file_->samples();
  bytes_ += file_->size();
  kept_paths_.push_back(file_->path());
  file_.reset();
  for (; kept_paths_.size() > std::max<size_t>(options_.max_files, 1); kept_paths_.pop_front())
    if (options_.max_files && ::unlink(kept_paths_.front().c_str()) != 0 && errno != ENOENT)
      console_.warn(system_error(errno, "cannot remove {}", kept_paths_.front()));
  return {};
}

Status FileSink::finish() {
  if (!options_.overwrite) return close_file(options_.switching.enabled());
  if (full_) return {};
  SONDE_TRY(write_remembered());
  if (!options_.switching.enabled() && !options_.timestamp_name) SONDE_TRY(file_->install(options_.path));
  return close_file(false);
}

std::string FileSink::summary() const {
  const std::string last = kept_paths_.back() == "-" ? "standard output" : kept_paths_.back();
  return fmt::format("wrote {} sample{} ({}) to {}", format_count(samples_), samples_ == 1 ? "" : "s",
                     format_size(bytes_), files_ > 1 ? fmt::format("{} files, the last being {}", files_, last) : last);
}

}  // namespace sonde::cmd
