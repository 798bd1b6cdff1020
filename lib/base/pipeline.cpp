// No thread is tied to a stage. Each takes whichever step is most urgent: a commit, which frees a slot; else a fill,
// which keeps work in store for the others; else work. So no core idles while any of the three can be done.
#include "sonde/base/pipeline.h"

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "sonde/base/thread.h"

namespace sonde {
namespace {

class PipelineRun {
 public:
  PipelineRun(PipelineSize size, const PipelineStages& stages) : size_(size), stages_(stages), worked_(size.slots) {}

  void serve(unsigned worker) {
    Lock lock(mutex_);
    for (Step step = next_step(); step != Step::kLeave; step = next_step()) {
      if (step == Step::kCommit)
        commit(lock);
      else if (step == Step::kFill)
        fill(lock);
      else if (step == Step::kWork)
        work(lock, worker);
      else
        wait(lock);
    }
    changed_.notify_all();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  enum class Step { kCommit, kFill, kWork, kWait, kLeave };

  Step next_step() const {
    if (stopped_ || (ended_ && committed_ == filled_)) return Step::kLeave;
    if (!committing_ && worked_[committed_ % size_.slots]) return Step::kCommit;
    if (!filling_ && !ended_ && filled_ - committed_ < size_.slots) return Step::kFill;
    return started_ < filled_ ? Step::kWork : Step::kWait;
  }

  void add_helper() {
    const auto worker = static_cast<unsigned>(helpers_.size() + 1);
    if (is_refused_threads_ || worker >= size_.workers) return;
    std::jthread helper = start_thread([this, worker] { serve(worker); });
    is_refused_threads_ = !helper.joinable();
    if (helper.joinable()) helpers_.push_back(std::move(helper));
  }

  // Lets go of the lock for the length of a step, having found a thread for the next one.
  void leave_to_others(Lock& lock) {
    const bool more = next_step() != Step::kWait;
    const bool wake = more && waiting_ > 0;
    if (more && !wake) add_helper();
    lock.unlock();
    if (wake) changed_.notify_one();
  }

  void fill(Lock& lock) {
    const unsigned slot = filled_ % size_.slots;
    filling_ = true;
    leave_to_others(lock);
    const bool made = stages_.fill(slot);
    lock.lock();
    filling_ = false;
    if (made)
      ++filled_;
    else
      ended_ = true;
  }

  void work(Lock& lock, unsigned worker) {
    const unsigned slot = started_ % size_.slots;
    ++started_;
    leave_to_others(lock);
    stages_.work(slot, worker);
    lock.lock();
    worked_[slot] = true;
  }

  void commit(Lock& lock) {
    const unsigned slot = committed_ % size_.slots;
    committing_ = true;
    leave_to_others(lock);
    const bool go_on = stages_.commit(slot);
    lock.lock();
    committing_ = false;
    worked_[slot] = false;
    ++committed_;
    stopped_ = !go_on;
  }

  void wait(Lock& lock) {
    ++waiting_;
    changed_.wait(lock);
    --waiting_;
  }

  const PipelineSize size_;
  const PipelineStages& stages_;
  std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  // Jobs so far, so committed_ <= started_ <= filled_. Job N is in slot N % slots.
  uint64_t filled_ = 0, started_ = 0, committed_ = 0;
  std::vector<bool> worked_;  // by slot
  bool filling_ = false, committing_ = false, ended_ = false, stopped_ = false, is_refused_threads_ = false;
  unsigned waiting_ = 0;
  std::vector<std::jthread> helpers_;  // last, so that they end before the rest is destroyed
};

}  // namespace

void run_pipeline(PipelineSize size, const PipelineStages& stages) { PipelineRun(size, stages).serve(0); }

}  // namespace sonde
