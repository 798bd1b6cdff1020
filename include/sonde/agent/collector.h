// Deals samples out to the interval that is open, and to the profiles that are being asked for. Any thread may call it.
//
// Time here is the monotonic clock's. An interval is laid on the wall clock when it opens, so that it ends at a
// multiple of its length there. A step of that clock thus changes only where the next one is said to start.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "sonde/agent/metrics.h"
#include "sonde/agent/tally.h"
#include "sonde/base/console.h"
#include "sonde/import/pprof_notes.h"

namespace sonde::agent {

struct ClosedInterval {
  uint64_t start_millis;  // since 1970
  uint32_t millis;
  std::string profile;  // not compressed
};

// What the wall clock is ahead of the monotonic one.
int64_t wall_clock_lead();

struct CollectorOptions {
  uint64_t interval_nanos = 0;  // whole milliseconds
  uint64_t period_nanos = 0;
  std::string version;
  std::function<void(ClosedInterval)> on_interval;
  std::function<int64_t()> clock_lead = wall_clock_lead;
};

struct LabelledSample {
  uint64_t time, nanos;
  Tally::Labels labels;
  size_t thread_labels;  // how many at their end are of the thread; a store would make a series of each
  std::span<const replay::Place> stack;
};

class Collector {
 public:
  struct Window {
    uint64_t from = 0, until = 0;
    int64_t clock_lead = 0;
    Tally tally;
    importers::PprofNotes notes;
    std::promise<std::string> profile;  // of one that was asked for; not compressed
  };

  Collector(CollectorOptions options, Metrics& metrics, const Console& console)
      : options_(std::move(options)), metrics_(metrics), console_(console) {}

  // A recorder has begun to sample, be it the first or one that takes over.
  void start(uint64_t now, std::string unwinder);
  // In order of time. One that is late goes to what is open.
  void add(const LabelledSample& sample, const replay::Losses& of_stack);
  void add_losses(const replay::Losses& losses);
  // No sample from before this time is still to come.
  void advance(uint64_t time);
  // The recorder has stopped, and all of its samples have come.
  void pause(uint64_t now);
  // Closes all that is open, at the time of the pause.
  void finish();

  // It is collected for as long as the caller holds it. Null once finished, or before the start.
  std::shared_ptr<Window> ask(uint64_t now, uint64_t nanos);

 private:
  void open_interval(uint64_t from);
  void close_interval();
  void close_until(uint64_t time);
  std::string encode(Window& window) const;
  void for_each_window(const std::function<void(Window&)>& visit);

  const CollectorOptions options_;
  Metrics& metrics_;
  const Console& console_;

  std::mutex mutex_;
  std::unique_ptr<Window> interval_;
  std::vector<std::weak_ptr<Window>> asked_;
  std::string unwinder_;
  int64_t clock_lead_ = 0;
  uint64_t paused_at_ = 0;
};

}  // namespace sonde::agent
