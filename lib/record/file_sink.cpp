#include "sonde/record/file_sink.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "sonde/base/progress.h"

namespace sonde::record {
namespace {

// The flight recorder forgets a block at a time.
constexpr uint64_t kFlightBlocks = 32;
constexpr const char* kRingIsInMemoryOnly = "the ring will be lost if sonde is killed";

// The bytes of the whole records at the start that come to no more than `room`.
size_t size_that_fits(std::string_view records, uint64_t room) {
  size_t size = 0;
  while (size < records.size()) {
    const size_t next = perfdata::Record{&records[size]}.size();
    if (size + next > room) break;
    size += next;
  }
  return size;
}

}  // namespace

FileSink::FileSink(FileOptions options, perfdata::Metadata metadata, uint64_t flight_bytes, const Console& console)
    : options_(std::move(options)), metadata_(std::move(metadata)), console_(console), flight_capacity_(flight_bytes) {
  if (options_.makes_many_files()) ledger_.emplace(perfdata::SampleLayout(metadata_.events.front().attr));
}

FileSink::~FileSink() {
  if (ring_file_) console_.warn(fmt::format("the ring has been left in {}", ring_file_->path()));
}

// PATH.YYYYMMDDhhmmss and hundredths, as perf names them; always later than the one before.
std::string FileSink::next_timestamped_path() {
  constexpr uint64_t kPerSecond = 100;
  const uint64_t now = capture::clock_nanos(CLOCK_REALTIME) / (kNanosPerSecond / kPerSecond);
  last_timestamp_ = std::max(now, last_timestamp_ + 1);
  const auto seconds = static_cast<time_t>(last_timestamp_ / kPerSecond);
  tm local{};
  char text[32];
  ::strftime(text, sizeof text, "%Y%m%d%H%M%S", ::localtime_r(&seconds, &local));
  return fmt::format("{}.{}{:02}", options_.path, text, last_timestamp_ % kPerSecond);
}

Status FileSink::give_timestamped_name() {
  return file_->install_as([this] { return next_timestamped_path(); });
}

Status FileSink::open_file() {
  // Its folder may have been deleted since the last file. Where it cannot be made again, creating the file says why.
  if (opened_at_ != 0) make_directories(std::string(directory_name(options_.path))).take();
  file_ = SONDE_TRY(OutputFile::create(options_, metadata_));
  opened_at_ = monotonic_nanos();
  return {};
}

Status FileSink::open() {
  if (!options_.timestamp_name || options_.switching.enabled()) SONDE_TRY(refuse_if_being_written(options_.path));
  if (!options_.timestamp_name) SONDE_TRY(refuse_if_being_written(RingFile::path_for(options_.path)));
  return open_file();
}

void FileSink::start() {
  is_install_due_ = !options_.overwrite;
  if (!options_.overwrite) return;
  file_.reset();
  start_ring_file();
}

Status FileSink::install_if_due() {
  if (!is_install_due_) return {};
  is_install_due_ = false;
  return options_.timestamp_name && !ledger_ ? give_timestamped_name() : file_->install();
}

void FileSink::start_ring_file() {
  perfdata::Metadata metadata = metadata_;
  if (!options_.no_build_ids) add_kernel_build_id(metadata);
  const auto rescue = [this](ReplacedFile& ring) {
    if (!options_.has_timestamped_names()) return ring.commit_as(options_.path);
    return ring.take_free_name([this] { return next_timestamped_path(); });
  };
  auto ring = RingFile::create(options_.path, std::move(metadata), rescue);
  if (ring)
    ring_file_ = ring.take();
  else
    console_.warn(ring.take_error().within(kRingIsInMemoryOnly));
}

// The ring is still whole in memory, so a file that cannot be written is no reason to stop.
void FileSink::update_ring_file(const std::function<Status(RingFile&)>& update) {
  if (!ring_file_) return;
  const Status updated = update(*ring_file_);
  if (updated) return;
  console_.warn(fmt::format("{}: {}", kRingIsInMemoryOnly, updated.error().message));
  if (const Status removed = ring_file_->remove(); !removed) console_.warn(removed.error());
  ring_file_.reset();
}

Status FileSink::write(std::string_view records) {
  SONDE_TRY(install_if_due());
  if (options_.overwrite) {
    remember(records);
    update_ring_file([&](RingFile& ring) { return ring.write(records); });
    return {};
  }
  if (ledger_) ledger_->observe(records);
  return write_within_limit(records);
}

Status FileSink::write_within_limit(std::string_view records) {
  while (!full_ && options_.max_bytes && bytes_ + file_->size() + records.size() > options_.max_bytes) {
    // Once compressed, what is buffered may leave room for more.
    SONDE_TRY(file_->flush());
    const uint64_t room = options_.max_bytes - std::min(options_.max_bytes, bytes_ + file_->size());
    const size_t fits = size_that_fits(records, room);
    full_ = fits == 0;
    SONDE_TRY(file_->write(records.substr(0, fits)));
    records.remove_prefix(fits);
  }
  return full_ ? Status() : file_->write(records);
}

void FileSink::remember(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (flight_.empty() || flight_.back().ends_round ||
        flight_.back().records.size() > flight_capacity_ / kFlightBlocks)
      flight_.emplace_back();
    flight_.back().records += record.bytes();
  });
  flight_bytes_ += records.size();
  while (flight_bytes_ > flight_capacity_ && flight_.size() > 1) {
    ledger_->observe(flight_.front().records);
    if (flight_.front().ends_round) ledger_->end_round();
    flight_bytes_ -= flight_.front().records.size();
    flight_.pop_front();
  }
}

Status FileSink::write_remembered(bool is_timestamped) {
  SONDE_TRY(open_file());
  // Named at once, so that a write that fails part of the way leaves what it can.
  SONDE_TRY(is_timestamped ? give_timestamped_name() : file_->install());
  SONDE_TRY(file_->write(ledger_->summary()));
  for (const Block& block : flight_) {
    SONDE_TRY(write_within_limit(block.records));
    if (block.ends_round) SONDE_TRY(file_->end_round());
  }
  return {};
}

Status FileSink::end_round() {
  SONDE_TRY(install_if_due());
  const FileOptions::Switching& switching = options_.switching;
  if (options_.overwrite) {
    if (!flight_.empty()) flight_.back().ends_round = true;
    const auto remembered = [this](perfdata::Writer& writer) -> Status {
      SONDE_TRY(writer.write(ledger_->summary()));
      for (const Block& block : flight_) {
        SONDE_TRY(writer.write(block.records));
        if (block.ends_round) SONDE_TRY(writer.end_round());
      }
      return {};
    };
    update_ring_file([&](RingFile& ring) { return ring.end_round(flight_bytes_, remembered); });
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

Status FileSink::snapshot() {
  SONDE_TRY(install_if_due());
  return ledger_ ? switch_file() : Status();
}

Status FileSink::switch_file() {
  if (full_) return {};
  if (options_.overwrite) SONDE_TRY(write_remembered(/*is_timestamped=*/true));
  const uint64_t samples = file_->samples();
  SONDE_TRY(close_file(!options_.overwrite));
  console_.note(fmt::format("wrote {} samples to {}", format_count(samples), kept_paths_.back()));
  if (options_.overwrite) return {};
  SONDE_TRY(open_file());
  SONDE_TRY(file_->install());
  return file_->write(ledger_->summary());
}

Status FileSink::close_file(bool add_timestamp) {
  SONDE_TRY(file_->finish(console_));
  if (add_timestamp) SONDE_TRY(give_timestamped_name());
  ++files_;
  samples_ += file_->samples();
  bytes_ += file_->size();
  kept_paths_.push_back(file_->path());
  file_.reset();
  // Without a limit, all files stay and only the last one's name is needed.
  while (kept_paths_.size() > std::max<size_t>(options_.max_files, 1)) {
    if (options_.max_files && ::unlink(kept_paths_.front().c_str()) != 0 && errno != ENOENT)
      console_.warn(system_error(errno, "cannot remove {}", kept_paths_.front()));
    kept_paths_.pop_front();
  }
  return {};
}

Status FileSink::finish() {
  SONDE_TRY(install_if_due());
  if (!options_.overwrite) return close_file(options_.switching.enabled());
  if (!full_) {
    SONDE_TRY(write_remembered(options_.has_timestamped_names()));
    SONDE_TRY(close_file(false));
  }
  const std::unique_ptr<RingFile> ring = std::move(ring_file_);
  return ring ? ring->remove() : Status();
}

std::string FileSink::perfs_summary() const {
  constexpr double kMegabyte = 1 << 20;
  const std::string name = options_.switching.enabled() ? options_.path + ".<timestamp>" : kept_paths_.back();
  return fmt::format("[ perf record: Captured and wrote {:.3f} MB {} ({} samples) ]",
                     static_cast<double>(bytes_) / kMegabyte, name, samples_);
}

std::string FileSink::summary() const {
  const std::string last = kept_paths_.back() == "-" ? "standard output" : kept_paths_.back();
  return fmt::format("wrote {} sample{} ({}) to {}", format_count(samples_), samples_ == 1 ? "" : "s",
                     format_size(bytes_), files_ > 1 ? fmt::format("{} files, the last being {}", files_, last) : last);
}

}  // namespace sonde::record
