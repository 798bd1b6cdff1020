#include "sonde/record/live_replay.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "sonde/base/progress.h"

namespace sonde::record {

// Holds the recorder's output until the view's thread comes for it.
class LiveReplay::Inbox : public capture::RecordSink {
 public:
  struct Contents {
    std::vector<perfdata::Chunk> chunks;
    std::vector<uint64_t> round_ends;
  };

  explicit Inbox(WakeFlag has_round) : has_round_(std::move(has_round)) {}

  Status write(std::string_view records) override { return adopt(perfdata::Chunk::copy_of(records)); }
  Status adopt(const perfdata::Chunk& chunk) override {
    const std::lock_guard lock(mutex_);
    contents_.chunks.push_back(chunk);
    // A view may be stopped for long, and then even empty rounds add up.
    bytes_ += chunk.records.size() + sizeof chunk;
    return {};
  }
  Status end_round() override {
    SONDE_TRY(adopt({perfdata::finished_round_record(), nullptr}));
    const std::lock_guard lock(mutex_);
    contents_.round_ends.push_back(monotonic_nanos());
    has_round_.raise();
    return {};
  }
  size_t backlog() const override { return bytes_; }

  int fd() const { return has_round_.fd(); }
  Contents take() {
    has_round_.lower();
    Contents taken;
    const std::lock_guard lock(mutex_);
    std::swap(taken, contents_);
    bytes_ = 0;
    return taken;
  }

 private:
  WakeFlag has_round_;
  std::mutex mutex_;
  Contents contents_;
  std::atomic<size_t> bytes_ = 0;
};

LiveReplay::LiveReplay(RunLoop loop, std::unique_ptr<Inbox> inbox, std::unique_ptr<Recorder> recorder,
                       replay::ReplayOptions replay_options, const Console& console)
    : loop_(std::move(loop)),
      inbox_(std::move(inbox)),
      recorder_(std::move(recorder)),
      replay_(recorder_->metadata(), std::move(replay_options)),
      console_(console) {}

LiveReplay::~LiveReplay() = default;

Result<std::unique_ptr<LiveReplay>> LiveReplay::open(RecorderOptions options, replay::ReplayOptions replay_options,
                                                     const Console& console) {
  RunLoop loop = SONDE_TRY(RunLoop::create());
  auto inbox = std::make_unique<Inbox>(SONDE_TRY(WakeFlag::create()));
  std::unique_ptr<Recorder> recorder = SONDE_TRY(Recorder::open(std::move(options), console));
  replay_options.live = true;
  return std::unique_ptr<LiveReplay>(
      new LiveReplay(std::move(loop), std::move(inbox), std::move(recorder), std::move(replay_options), console));
}

Status LiveReplay::start() {
  thread_ = SONDE_TRY(RecorderThread::start(*recorder_, *inbox_, loop_));
  started_at_ = monotonic_nanos();
  return {};
}

Result<bool> LiveReplay::wait(int wake_fd) {
  const bool goes_on = SONDE_TRY(loop_.wait({inbox_->fd(), thread_->ended_fd(), wake_fd}));
  return goes_on && !thread_->has_ended();
}

void LiveReplay::feed_replay() {
  const Inbox::Contents contents = inbox_->take();
  for (const perfdata::Chunk& chunk : contents.chunks) replay_.push(chunk);
  if (finished_at_) replay_.end_input();

  const size_t rounds_held = recorder_->orders_records() ? 2 : 1;  // one of them by our own replay
  round_ends_.insert(round_ends_.end(), contents.round_ends.begin(), contents.round_ends.end());
  while (round_ends_.size() > rounds_held) {
    fed_nanos_ = round_ends_.front() - std::min(round_ends_.front(), started_at_);
    round_ends_.pop_front();
  }
  if (finished_at_) fed_nanos_ = *finished_at_ - started_at_;
}

Status LiveReplay::finish() {
  SONDE_TRY(thread_->join());
  finished_at_ = monotonic_nanos();
  console_.show(recorder_->loss_notices());
  return {};
}

}  // namespace sonde::record
