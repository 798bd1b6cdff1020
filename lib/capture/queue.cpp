#include "sonde/capture/queue.h"

#include <algorithm>

namespace sonde::capture {
namespace {

constexpr size_t kBlockSize = size_t{512} << 10;

}  // namespace

// Fresh memory costs a page fault every 4 KiB, which is more than the copying does, so blocks are used again.
class RecordQueue::BlockPool {
 public:
  std::string take() {
    const std::lock_guard lock(mutex_);
    std::string block;
    if (!spare_.empty()) {
      block = std::move(spare_.back());
      spare_.pop_back();
    }
    block.clear();
    block.reserve(kBlockSize);
    return block;
  }
  void give_back(std::string block) {
    constexpr size_t kMostSpares = 64;
    const std::lock_guard lock(mutex_);
    if (spare_.size() < kMostSpares) spare_.push_back(std::move(block));
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> spare_;
};

RecordQueue::RecordQueue(RecordSink& next, const std::vector<perfdata::Event>& events, size_t capacity)
    : Stage(next), events_(events), capacity_(capacity), pool_(std::make_shared<BlockPool>()), block_(pool_->take()) {
  has_stacks_ = std::any_of(events.begin(), events.end(), [](const perfdata::Event& event) {
    return event.attr.sample_type & PERF_SAMPLE_STACK_USER;
  });
  worker_ = std::thread([this] { work(); });
}

RecordQueue::~RecordQueue() {
  if (!worker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({{}, Then::kQuit});
  }
  changed_.notify_all();
  worker_.join();
}

// The stack is a sample's last field: its size, its bytes, and how many of them are valid.
void RecordQueue::append_trimmed(perfdata::Record record) {
  perfdata::Sample sample;
  const bool is_sample = has_stacks_ && record.type() == PERF_RECORD_SAMPLE;
  const uint32_t event = is_sample ? events_.event_of(record) : perfdata::EventTable::kNoEvent;
  if (event == perfdata::EventTable::kNoEvent || !events_.layout(event).decode(record, sample) ||
      sample.registers.empty() || sample.user_state_fields.end() != record.bytes().end()) {
    block_.append(record.bytes());
    return;
  }
  const size_t start = block_.size();
  const uint64_t kept = align_up(sample.stack.size(), 8);
  block_.append(record.data, sample.registers.bytes.end() - record.data);
  append_bytes(block_, kept);
  if (kept) {
    block_.append(sample.stack.data(), kept);
    append_bytes(block_, uint64_t{sample.stack.size()});
  }
  block_.replace(start + offsetof(perf_event_header, size), 2, bytes_of(static_cast<uint16_t>(block_.size() - start)));
}

Status RecordQueue::write(std::string_view records) {
  while (!records.empty()) {
    const perfdata::Record record{records.data()};
    if (block_.size() + record.size() > kBlockSize) SONDE_TRY(submit(Then::kNothing));
    append_trimmed(record);
    records.remove_prefix(record.size());
  }
  return {};
}

Status RecordQueue::submit(Then then) {
  Job job{{}, then};
  if (!block_.empty()) {
    const std::shared_ptr<std::string> owner(new std::string(std::exchange(block_, pool_->take())),
                                             [pool = pool_](std::string* block) {
                                               pool->give_back(std::move(*block));
                                               delete block;
                                             });
    job.chunk = {*owner, owner};
  }
  {
    std::unique_lock lock(mutex_);
    overflowed_ |= waiting_bytes_ > capacity_;
    changed_.wait(lock, [&] { return waiting_bytes_ <= capacity_ || failure_; });
    if (failure_) return *failure_;
    waiting_bytes_ += job.chunk.records.size();
    jobs_.push_back(std::move(job));
  }
  changed_.notify_all();
  return {};
}

Status RecordQueue::finish() {
  SONDE_TRY(submit(Then::kFinish));
  worker_.join();
  return failure_ ? *failure_ : Status();
}

Status RecordQueue::perform(const Job& job) {
  if (!job.chunk.records.empty()) SONDE_TRY(next_.adopt(job.chunk));
  if (job.then == Then::kEndRound) return next_.end_round();
  if (job.then == Then::kSnapshot) return next_.snapshot();
  return job.then == Then::kFinish ? next_.finish() : Status();
}

void RecordQueue::work() {
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !jobs_.empty(); });
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    Status done = perform(job);
    is_last = !done || job.then == Then::kFinish || job.then == Then::kQuit;
    lock.lock();
    waiting_bytes_ -= job.chunk.records.size();
    if (!done) failure_ = done.take_error();
    changed_.notify_all();
  }
}

}  // namespace sonde::capture
