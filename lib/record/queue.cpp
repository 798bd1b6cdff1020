#include "sonde/record/queue.h"

#include <algorithm>

#include "sonde/bpf/stack_joiner.h"

namespace sonde::record {
namespace {

constexpr size_t kBlockSize = size_t{512} << 10;
// A sink may be stalled for hours. Past this many jobs, one that only ends an empty round is left out.
constexpr size_t kManyJobs = 4096;

}  // namespace

// Fresh memory costs a page fault every 4 KiB, which is more than the copying does, so blocks are used again.
class RecordQueue::BlockPool {
 public:
  std::string take() {
    const std::lock_guard lock(mutex_);
    was_used_ = true;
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

  // A recording may go on for months, and should not keep the memory of its largest burst.
  void end_round() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(was_used_, false)) spare_.resize(spare_.size() / 2);
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> spare_;
  bool was_used_ = false;  // in this round
};

RecordQueue::RecordQueue(capture::RecordSink& next, const std::vector<perfdata::Event>& events, size_t capacity)
    : Stage(next), events_(events), capacity_(capacity), pool_(std::make_shared<BlockPool>()), block_(pool_->take()) {
  if (!events.front().ids.empty()) first_id_ = events.front().ids.front();
  has_stacks_ = std::any_of(events.begin(), events.end(), [](const perfdata::Event& event) {
    return event.attr.sample_type & PERF_SAMPLE_STACK_USER;
  });
  worker_ = start_thread([this] { work(); });
}

RecordQueue::~RecordQueue() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  job_added_.notify_one();
}

bool RecordQueue::has_waiting() const {
  const std::lock_guard lock(mutex_);
  return !jobs_.empty();
}

RecordQueue::Shedding RecordQueue::shedding() const {
  const size_t load = waiting_bytes_ + next_.backlog();
  if (load >= capacity_) return Shedding::kEverything;
  if (load >= capacity_ / 4 * 3) return Shedding::kSamples;
  if (load >= capacity_ / 2) return Shedding::kStackCopies;
  return Shedding::kNothing;
}

void RecordQueue::take_sample(perfdata::Record record, Shedding level) {
  if (level >= Shedding::kSamples) {
    ++shed_.samples;
    return;
  }
  const uint32_t event = has_stacks_ ? events_.event_of(record) : perfdata::EventTable::kNoEvent;
  if (event == perfdata::EventTable::kNoEvent) {
    block_.append(record.bytes());
    return;
  }
  perfdata::Sample sample;
  if (!events_.layout(event).decode(record, sample)) {
    block_.append(record.bytes());  // its reader will count it as malformed
    return;
  }
  const bool sheds_stack = level == Shedding::kStackCopies && !sample.stack.empty();
  if (sheds_stack) ++shed_.stack_copies;
  perfdata::append_with_stack_cut(block_, record, sample, sheds_stack ? 0 : sample.stack.size());
}

void RecordQueue::take_other(perfdata::Record record, Shedding level) {
  // It is part of a sample, and it is the sample that is counted.
  if (bpf::is_recorders_own(record.type()) && level >= Shedding::kSamples) return;
  const bool tells_of_loss = record.type() == PERF_RECORD_LOST || record.type() == PERF_RECORD_LOST_SAMPLES;
  if (level == Shedding::kEverything && !tells_of_loss)
    ++shed_.task_records;
  else
    block_.append(record.bytes());
}

Status RecordQueue::write(std::string_view records) {
  Shedding level = shedding();
  while (!records.empty()) {
    const perfdata::Record record{records.data()};
    if (block_.size() + record.size() > kBlockSize) {
      SONDE_TRY(submit(Then::kNothing));
      level = shedding();
    }
    if (record.type() == PERF_RECORD_SAMPLE)
      take_sample(record, level);
    else
      take_other(record, level);
    records.remove_prefix(record.size());
    if (records.empty()) latest_time_ = std::max(latest_time_, events_.layout(0).time_of(record));
  }
  return {};
}

void RecordQueue::tell_of_shedding() {
  const auto tell = [&](perfdata::LossKind kind, uint64_t count) {
    if (count > 0)
      perfdata::append_loss(block_, events_.layout(0), kind, count, {.time = latest_time_, .id = first_id_});
  };
  tell(perfdata::LossKind::kShedStackCopies, shed_.stack_copies - told_.stack_copies);
  tell(perfdata::LossKind::kShedSamples, shed_.samples - told_.samples);
  tell(perfdata::LossKind::kShedTaskRecords, shed_.task_records - told_.task_records);
  told_ = shed_;
}

Status RecordQueue::end_round() {
  // A full queue must not grow at all, so then the counts wait.
  if (shed_ != told_ && shedding() != Shedding::kEverything) tell_of_shedding();
  pool_->end_round();
  return submit(Then::kEndRound);
}

Status RecordQueue::finish() {
  tell_of_shedding();
  SONDE_TRY(submit(Then::kFinish));
  if (worker_.joinable()) worker_.join();
  return failure_ ? *failure_ : Status();
}

perfdata::Chunk RecordQueue::take_block() {
  if (block_.empty()) return {};
  // A quiet round is copied, so that what waits takes little more memory than is counted.
  if (block_.size() < kBlockSize / 2) {
    perfdata::Chunk copy = perfdata::Chunk::copy_of(block_);
    block_.clear();
    return copy;
  }
  const auto recycle = [pool = pool_](std::string* block) {
    pool->give_back(std::move(*block));
    delete block;
  };
  const std::shared_ptr<std::string> full(new std::string(std::move(block_)), recycle);
  block_ = pool_->take();
  return {*full, full};
}

Status RecordQueue::submit(Then then) {
  Job job{take_block(), then};
  {
    const std::lock_guard lock(mutex_);
    if (failure_) return *failure_;
    if (jobs_.size() >= kManyJobs && job.chunk.records.empty() && then == Then::kEndRound) return {};
    waiting_bytes_ += job.chunk.records.size();
    jobs_.push_back(std::move(job));
  }
  if (worker_.joinable())
    job_added_.notify_one();
  else
    do_next_job();
  return {};
}

Status RecordQueue::perform(const Job& job) {
  // A backlog is not worth unwinding for a sink that has had enough.
  if (!job.chunk.records.empty() && next_.wants_more()) SONDE_TRY(next_.adopt(job.chunk));
  if (job.then == Then::kEndRound) return next_.end_round();
  if (job.then == Then::kSnapshot) return next_.snapshot();
  if (job.then == Then::kFinish) return next_.finish();
  return {};
}

// False where no more are to be done.
bool RecordQueue::do_next_job() {
  std::unique_lock lock(mutex_);
  job_added_.wait(lock, [&] { return !jobs_.empty() || is_closing_; });
  if (jobs_.empty()) return false;
  const Job job = std::move(jobs_.front());
  jobs_.pop_front();
  lock.unlock();

  Status done = perform(job);
  waiting_bytes_ -= job.chunk.records.size();
  if (done) return job.then != Then::kFinish;
  lock.lock();
  failure_ = done.take_error();
  return false;
}

void RecordQueue::work() {
  while (do_next_job()) continue;
}

}  // namespace sonde::record
