#include "sonde/replay/orderer.h"

#include <algorithm>

#include "sonde/base/prefetch.h"

namespace sonde::replay {
namespace {

// Without rounds nothing says when a record is safe to let out. Past these, the earliest go regardless.
constexpr uint64_t kMostBytesHeld = uint64_t{32} << 20;
constexpr size_t kMostRuns = size_t{1} << 17;
// The records were last touched a megabyte ago, so they have left the nearer caches.
constexpr size_t kPrefetchDistance = 1024;

constexpr auto kLater = [](const auto& a, const auto& b) {
  return a.time != b.time ? a.time > b.time : a.sequence > b.sequence;
};

}  // namespace

inline uint64_t Orderer::time_of(perfdata::Record record) const {
  const uint32_t event = events_.event_of(record);
  const uint64_t time = event == perfdata::EventTable::kNoEvent ? 0 : events_.layout(event).time_of(record);
  return time == UINT64_MAX ? 0 : time;  // both mean "before everything"
}

void Orderer::add_run(const char* begin, const char* end, const perfdata::Chunk& chunk) {
  if (begin == end) return;
  const uint64_t bytes = end - begin;
  runs_.push_back({timed_ ? time_of({begin}) : 0, next_sequence_, begin, end});
  std::push_heap(runs_.begin(), runs_.end(), kLater);
  if (chunk.owner) {
    holdings_[next_sequence_] = {chunk.owner, bytes};
    bytes_held_ += bytes;
  }
  ++next_sequence_;
  bytes_pushed_ += bytes;
}

void Orderer::push(const perfdata::Chunk& chunk) {
  // Where only samples have times, sorting them would part them from their mappings.
  timed_ = events_.size() > 0 && events_.layout(0).every_record_has_time();
  const char* begin = chunk.records.data();
  uint64_t previous = 0;
  perfdata::for_each_record(chunk.records, [&](perfdata::Record record) {
    if (record.type() == perfdata::kRecordFinishedRound) {
      add_run(begin, record.data, chunk);
      begin = record.data + record.size();
      end_round();
      return;
    }
    const uint64_t time = timed_ ? time_of(record) : 0;
    if (time < previous) {
      add_run(begin, record.data, chunk);
      begin = record.data;
    }
    previous = time;
    latest_pushed_ = std::max(latest_pushed_, time);
  });
  add_run(begin, chunk.records.data() + chunk.records.size(), chunk);
}

void Orderer::end_round() {
  while (!rounds_.empty() && bytes_pushed_ - rounds_.front().bytes_pushed >= slack_) {
    limit_ = std::max(limit_, rounds_.front().latest_time);
    rounds_.pop_front();
  }
  if (rounds_.empty() || rounds_.back().latest_time != latest_pushed_)
    rounds_.push_back({latest_pushed_, bytes_pushed_});
  has_rounds_ = true;
}

void Orderer::retire_first_run(Owners* owners) {
  if (const auto holding = holdings_.find(runs_.front().sequence); holding != holdings_.end()) {
    bytes_held_ -= holding->second.bytes;
    if (owners)
      owners->push_back(std::move(holding->second.owner));
    else
      last_owner_ = std::move(holding->second.owner);
    holdings_.erase(holding);
  }
  std::pop_heap(runs_.begin(), runs_.end(), kLater);
  runs_.pop_back();
}

inline void Orderer::replace_first_run(const Run& sinking) {
  const size_t count = runs_.size();
  size_t place = 0;
  for (size_t child = 1; child < count; child = 2 * place + 1) {
    if (child + 1 < count && kLater(runs_[child], runs_[child + 1])) ++child;
    if (!kLater(sinking, runs_[child])) break;
    runs_[place] = runs_[child];
    place = child;
  }
  runs_[place] = sinking;
}

bool Orderer::can_hold_more() const {
  return runs_.size() < kMostRuns && (has_rounds_ || bytes_held_ < kMostBytesHeld);
}

perfdata::Record Orderer::take_first(Owners* owners) {
  const Run& run = runs_.front();
  const perfdata::Record record{run.next};
  if (run.time != 0 && run.time < latest_popped_) ++late_;
  latest_popped_ = std::max(latest_popped_, run.time);

  prefetch_ahead(record.data, record.size(), kPrefetchDistance);
  const char* next = record.data + record.size();
  if (next == run.end)
    retire_first_run(owners);
  else
    replace_first_run({timed_ ? time_of({next}) : run.time, run.sequence, next, run.end});
  return record;
}

const char* Orderer::oldest_mapped_record() const {
  const char* oldest = nullptr;
  for (const Run& run : runs_)
    if ((!oldest || run.next < oldest) && !holdings_.contains(run.sequence)) oldest = run.next;
  return oldest;
}

}  // namespace sonde::replay
