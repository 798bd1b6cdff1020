// Runs the next sink on a thread of its own, so that unwinding and compression never hold up the draining of rings.
// On the way in, stack copies are cut to the part that the stack filled.
// SHIM
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "sonde/capture/sink.h"

namespace sonde::capture {

class RecordQueue : public Stage {
 public:
  // With more than `capacity` bytes waiting, write() waits too, and leaves the kernel to count what is lost.
  RecordQueue(RecordSink& next, const std::vector<perfdata::Event>& events, size_t capacity = size_t{256} << 20);
  ~RecordQueue() override;

  // A failure of the next sink is returned by a later call.
  Status write(std::string_view records) override;
  Status end_round() override { return submit(Then::kEndRound); }
  Status snapshot() override { return submit(Then::kSnapshot); }
  Status finish() override;

  bool overflowed() const { return overflowed_; }

 private:
  enum class Then { kNothing, kEndRound, kSnapshot, kFinish, kQuit };
  struct Job {
    perfdata::Chunk chunk;
    Then then;
  };
  class BlockPool;

  void append_trimmed(perfdata::Record record);
  Status submit(Then then);
  void work();
  Status perform(const Job& job);

  // The draining thread's.
  perfdata::EventTable events_;
  bool has_stacks_ = false;
  size_t capacity_;
  std::shared_ptr<BlockPool> pool_;
  std::string block_;
  bool overflowed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  size_t waiting_bytes_ = 0;
  std::optional<Error> failure_;
  std::thread worker_;
};

}  // namespace sonde::capture
