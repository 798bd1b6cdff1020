#include "sonde/agent/writer.h"

#include "sonde/base/thread.h"

namespace sonde::agent {

Writer::Writer(WriterOptions options, Folder& folder, Metrics& metrics, const Console& console)
    : options_(std::move(options)),
      folder_(folder),
      metrics_(metrics),
      console_(console),
      next_number_(folder.first_free_number()) {
  metrics_.folder_bytes = folder_.bytes();
}

Result<std::unique_ptr<Writer>> Writer::start(WriterOptions options, Folder& folder, Metrics& metrics,
                                              const Console& console) {
  std::unique_ptr<Writer> writer(new Writer(std::move(options), folder, metrics, console));
  writer->thread_ = start_thread([self = writer.get()] { self->run(); });
  if (!writer->thread_.joinable()) return fail("cannot start a thread").with_hint("raise the limit on tasks");
  return writer;
}

Writer::~Writer() { stop(); }

// An interval that is dropped keeps its number, so that readers see the gap.
void Writer::add(const ClosedInterval& interval) {
  Result<std::string> packed = exporters::pprof::gzipped(interval.profile);
  const std::lock_guard lock(mutex_);
  IntervalName name{next_number_, interval.start_millis, interval.millis, plain_name(options_.host)};
  ++next_number_;
  if (!packed) {
    console_.warn(packed.take_error().within("an interval is lost"));
    ++metrics_.intervals_dropped;
    return;
  }
  waiting_bytes_ += packed->size();
  waiting_.push_back({std::move(name), packed.take()});
  ++metrics_.intervals_unwritten;
  drop_excess();
  has_news_ = true;
  changed_.notify_one();
}

// The caller has the lock.
void Writer::drop_excess() {
  while (waiting_.size() > 1 && waiting_bytes_ > options_.most_waiting_bytes) {
    if (metrics_.intervals_dropped == 0) console_.warn("too many intervals wait for the disk, so the oldest are lost");
    waiting_bytes_ -= waiting_.front().bytes.size();
    waiting_.pop_front();
    --metrics_.intervals_unwritten;
    ++metrics_.intervals_dropped;
  }
}

Status Writer::write_waiting() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    Waiting oldest = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    Status written = folder_.add(oldest.name, oldest.bytes);
    if (written) options_.on_file();
    lock.lock();
    if (!written) {
      waiting_.push_front(std::move(oldest));
      return written;
    }
    waiting_bytes_ -= oldest.bytes.size();
    --metrics_.intervals_unwritten;
    ++metrics_.intervals_written;
  }
  return {};
}

// Once for each stretch of failures. No old file gives way to a full disk: whatever filled it would take that room too,
// and the files would be gone that tell what it was.
void Writer::tell(Status outcome) {
  if (!outcome && !failure_)
    console_.warn(outcome.error().message,
                  fmt::format("sampling goes on, and up to {} of intervals wait in memory until they can be written",
                              format_size(options_.most_waiting_bytes)));
  if (outcome && failure_)
    console_.note(fmt::format("the folder can be written again; {} interval(s) have been lost since the start",
                              metrics_.intervals_dropped.load()));
  failure_ = outcome ? std::nullopt : std::optional(outcome.take_error());
}

void Writer::run() {
  for (bool is_last = false; !is_last;) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return has_news_ || is_stopping_; });
      has_news_ = false;
      is_last = is_stopping_;
    }
    tell(write_waiting());
    if (const Status pruned = folder_.prune(); !pruned) console_.warn(pruned.error());
    metrics_.folder_bytes = folder_.bytes();
  }
}

void Writer::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Status Writer::finish() {
  stop();
  if (!failure_) return {};
  return fail("the last {} interval(s) are lost: {}", waiting_.size(), failure_->message)
      .with_hint("make room, or give --dir another folder");
}

}  // namespace sonde::agent
