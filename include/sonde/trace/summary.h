// Counts of system calls by thread, with their errors and the spread of their durations.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "sonde/base/bounded_table.h"
#include "sonde/base/json.h"
#include "sonde/base/output.h"
#include "sonde/trace/call_table.h"

namespace sonde::trace {

// The calls of one kind. Times are in nanoseconds, and leave out calls that began before the trace.
class CallFigures {
 public:
  void add(uint16_t bucket, uint32_t error, const CallTally& tally);
  void add(const CallFigures& other);

  uint64_t calls() const { return calls_; }
  uint64_t failures() const;
  const std::map<uint32_t, uint64_t>& errors() const { return errors_; }  // counts by errno

  uint64_t total() const;
  double mean() const;
  // The duration that this many in 100 do not exceed. It is exact for 0 and 100, and otherwise within a sixteenth.
  uint64_t percentile(uint64_t percent) const;
  // Of the mean, as a part of it: what perf calls stddev.
  double relative_error() const;

 private:
  struct Bucket {
    uint64_t count = 0, total = 0, least = UINT64_MAX, most = 0;
    double places = 0, squares = 0;
  };

  static void merge(const Bucket& more, Bucket& sum);
  uint64_t timed_calls() const;

  uint64_t calls_ = 0;
  std::map<uint32_t, uint64_t> errors_;
  std::map<uint16_t, Bucket> buckets_;
};

struct ThreadCalls {
  int32_t pid = 0, tid = 0;
  std::string comm;
  uint64_t named_at = 0;
  uint64_t thread_count = 1;
  std::map<uint16_t, CallFigures> calls;  // by id

  uint64_t call_count() const;
  uint64_t weight() const { return call_count(); }
  void absorb(const ThreadCalls& other);
};

class Summary {
 public:
  // Of the threads that have exited it keeps the busiest, and puts the rest together.
  static constexpr size_t kExitedThreadsKept = 1000;

  void add(const CallTallyKey& key, const CallTally& tally);
  // A later thread with this id is another.
  void retire(int32_t tid);

  // The busiest last, as in perf. With `as_one`, they are put together.
  std::vector<ThreadCalls> threads(bool as_one) const;

 private:
  absl::flat_hash_map<int32_t, ThreadCalls> running_;
  uint64_t exits_ = 0;
  BoundedTable<uint64_t, ThreadCalls> exited_{2 * kExitedThreadsKept - 1,
                                              {.comm = "other threads that exited", .thread_count = 0}};
};

struct SummaryStyle {
  bool as_one = false;
  bool follows_perf = false;  // no median or percentile, and two events for each call
  bool lists_errors = true;
};

void print_summary(const Summary& summary, const CallTable& table, const SummaryStyle& style, Output& out);
// As the field "threads" of an open object.
void write_summary(const Summary& summary, const CallTable& table, const SummaryStyle& style, JsonWriter& json);

}  // namespace sonde::trace
