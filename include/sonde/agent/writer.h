// Puts closed intervals into the folder, from a thread of its own, so that a disk that is slow or full never holds up
// sampling. What cannot be written waits in memory, up to a bound.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "sonde/agent/collector.h"
#include "sonde/agent/folder.h"

namespace sonde::agent {

struct WriterOptions {
  std::string host;
  size_t most_waiting_bytes = size_t{16} << 20;
  std::function<void()> on_file = [] {};
};

class Writer {
 public:
  static Result<std::unique_ptr<Writer>> start(WriterOptions options, Folder& folder, Metrics& metrics,
                                               const Console& console);
  Writer(const Writer&) = delete;
  ~Writer();

  // Never waits for the disk.
  void add(const ClosedInterval& interval);
  // Makes a last attempt. Fails where intervals are left.
  Status finish();

 private:
  struct Waiting {
    IntervalName name;
    std::string bytes;
  };

  Writer(WriterOptions options, Folder& folder, Metrics& metrics, const Console& console);
  void stop();
  void run();
  Status write_waiting();
  void drop_excess();
  void tell(Status outcome);

  const WriterOptions options_;
  Folder& folder_;
  Metrics& metrics_;
  const Console& console_;
  std::optional<Error> failure_;  // of the last attempt

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  size_t waiting_bytes_ = 0;
  uint64_t next_number_;
  bool has_news_ = false, is_stopping_ = false;
  std::jthread thread_;
};

}  // namespace sonde::agent
