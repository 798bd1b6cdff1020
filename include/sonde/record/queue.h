// Runs the next sink on a thread of its own, so that nothing that it does holds up the draining of rings.
//
// A full ring drops whatever comes next, and one lost map record spoils every later sample of its process. So the queue
// never makes its writer wait. When too much is waiting, it sheds what is worth least:
//
//   from half of its capacity    stack copies, which are most of the bytes and most of the work; their samples stay
//   from three quarters          samples
//   from all of it               map, task and switch records
//
// It counts each kind, and tells the next sink in loss records, so that whoever reads those counts them too.
// Stack copies that are kept are cut to the part that the stack filled.
//
// Where no thread can be started, the writer does the work itself.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/thread.h"
#include "sonde/capture/sink.h"

namespace sonde::record {

class RecordQueue : public capture::Stage {
 public:
  // All events have the same trailer. `capacity` is in bytes, and the next sink's backlog() counts against it.
  RecordQueue(capture::RecordSink& next, const std::vector<perfdata::Event>& events, size_t capacity);
  // Waits for what has been handed over.
  ~RecordQueue() override;

  // A failure of the next sink is returned by a later call.
  Status write(std::string_view records) override;
  Status end_round() override;
  Status snapshot() override { return submit(Then::kSnapshot); }
  Status finish() override;

  // The writing thread may ask this.
  const perfdata::Shed& shed() const { return shed_; }
  // Any thread may ask this: whether more has been handed over than the next sink has been given.
  bool has_waiting() const;

 private:
  enum class Shedding { kNothing, kStackCopies, kSamples, kEverything };
  enum class Then { kNothing, kEndRound, kSnapshot, kFinish };
  struct Job {
    perfdata::Chunk chunk;
    Then then;
  };
  class BlockPool;

  Shedding shedding() const;
  void take_sample(perfdata::Record record, Shedding level);
  void take_other(perfdata::Record record, Shedding level);
  void tell_of_shedding();
  perfdata::Chunk take_block();
  Status submit(Then then);
  void work();
  Status perform(const Job& job);
  bool do_next_job();

  // The writing thread's.
  perfdata::EventTable events_;
  uint64_t first_id_ = 0;
  bool has_stacks_ = false;
  size_t capacity_;
  std::shared_ptr<BlockPool> pool_;
  std::string block_;
  uint64_t latest_time_ = 0;
  perfdata::Shed shed_;
  perfdata::Shed told_;

  std::atomic<size_t> waiting_bytes_ = 0;
  mutable std::mutex mutex_;  // guards jobs_, failure_ and is_closing_
  std::condition_variable job_added_;
  std::deque<Job> jobs_;
  std::optional<Error> failure_;
  bool is_closing_ = false;
  std::jthread worker_;  // last, so that it ends before the rest is destroyed
};

}  // namespace sonde::record
