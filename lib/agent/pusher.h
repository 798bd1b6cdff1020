// Sends the folder's files to Pyroscope, oldest first, from a thread of its own. The folder is the queue, and its mark
// moves on with each answer, so a restart goes on with the first profile that had none.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "http_client.h"
#include "sonde/agent/folder.h"
#include "sonde/agent/metrics.h"
#include "sonde/agent/push_options.h"
#include "sonde/base/console.h"

namespace sonde::agent {

class Pusher {
 public:
  struct Setup {
    PushOptions options;
    uint64_t interval_nanos;
    std::string version;
  };

  static Result<std::unique_ptr<Pusher>> start(Setup setup, Folder& folder, Metrics& metrics, const Console& console);
  Pusher(const Pusher&) = delete;
  // Goes on for a few seconds while there is more, and the store takes it.
  ~Pusher();

  // A file has been added.
  void wake();

 private:
  static constexpr uint64_t kNotStopping = UINT64_MAX;

  Pusher(Setup setup, Folder& folder, Metrics& metrics, const Console& console);
  void run();
  Status send_all();
  Status send_file(const IntervalName& name);
  Status send(const std::string& query, std::string_view profile);
  Status judge(const HttpReply& reply);
  void drop(uint64_t count, std::string_view why);
  void move_mark(PushMark mark);
  bool is_due(long kind);
  uint64_t next_pause();
  bool is_out_of_time() const;

  const Setup setup_;
  Folder& folder_;
  Metrics& metrics_;
  const Console& console_;
  std::unique_ptr<HttpClient> client_;
  PushMark mark_;
  uint64_t pause_ = 0, asked_pause_ = 0;  // since the last success; by the last answer
  long last_status_ = 0;                  // 0 where there was no answer
  std::map<long, uint64_t> last_seen_;    // by kind of trouble
  std::minstd_rand random_{std::random_device()()};

  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_news_ = true;
  std::atomic<uint64_t> stop_at_ = kNotStopping;
  std::atomic<uint64_t> next_number_;  // the mark's, for other threads
  std::jthread thread_;
};

}  // namespace sonde::agent
