#include "sonde/replay/orderer.h"

#include <algorithm>

namespace sonde::replay {
namespace {

// Without rounds nothing says when a record is safe to let out. Past these, the earliest go regardless.
constexpr uint64_t kMostBytesHeld = uint64_t{32} << 20;
constexpr size_t kMostRuns = size_t{1} << 17;

constexpr auto kLater = [](const auto& a, const auto& b) {
  return a.time != b.time ? a.time > b.time : a.sequence > b.sequence;
};

}  // namespace

uint64_t Orderer::time_of(perfdata::Record record) const {
  const uint32_t event = events_.event_of(record);
  const uint64_t time = event == perfdata::EventTable::kNoEvent ? 0 : events_.layout(event).time_of(record);
  return time == UINT64_MAX ? 0 : time;  // both mean "before everything"
}

void Orderer::add_run(const char* begin, const char* end, const perfdata::Chunk& chunk) {
  if (begin == end) return;
  const uint64_t held = chunk.owner ? end - begin : 0;
  runs_.push_back({timed_ ? time_of({begin}) : 0, next_sequence_++, begin, end, chunk.owner, held});
  std::push_heap(runs_.begin(), runs_.end(), kLater);
  bytes_held_ += held;
  bytes_pushed_ += end - begin;
}

void Orderer::push(const perfdata::Chunk& chunk) {
  // Where only samples have times, sorting them would part them from their mappings.
  timed_ = events_.size() > 0 && events_.layout(0).every_record_has_time();
  const char* begin = chunk.records.data();
  uint64_t previous = 0;
  perfdata::for_each_record(chunk.records, [&](perfdata::Record record) {
    if (record.type() == perfdata::kRecordFinishedRound) {
      add_run(std::exchange(begin, record.data + record.size()), record.data, chunk);
      end_round();
      return;
    }
    const uint64_t time = timed_ ? time_of(record) : 0;
    if (time < previous) add_run(std::exchange(begin, record.data), record.data, chunk);
    previous = time;
    latest_pushed_ = std::max(latest_pushed_, time);
  });
  add_run(begin, chunk.records.data() + chunk.records.size(), chunk);
}

// Whatever is no later than the latest record of one round has come by the end of the next.
void Orderer::end_round() {
  while (!rounds_.empty() && bytes_pushed_ - rounds_.front().bytes_pushed >= slack_) {
    limit_ = std::max(limit_, rounds_.front().latest_time);
    rounds_.pop_front();
  }
  if (rounds_.empty() || rounds_.back().latest_time != latest_pushed_)
    rounds_.push_back({latest_pushed_, bytes_pushed_});
  has_rounds_ = true;
}

std::optional<perfdata::Record> Orderer::pop() {
  if (runs_.empty()) return std::nullopt;
  Run& run = runs_.front();
  if (run.time > limit_ && runs_.size() < kMostRuns && (has_rounds_ || bytes_held_ < kMostBytesHeld))
    return std::nullopt;
  const perfdata::Record record{run.next};
  late_ += run.time != 0 && run.time < latest_popped_;
  latest_popped_ = std::max(latest_popped_, run.time);

  run.next += record.size();
  if (run.next == run.end) {
    bytes_held_ -= run.held_bytes;
    last_owner_ = std::move(run.owner);
    std::pop_heap(runs_.begin(), runs_.end(), kLater);
    runs_.pop_back();
    return record;
  }
  if (timed_) run.time = time_of({run.next});
  for (size_t parent = 0, child = 1; child < runs_.size(); parent = child, child = 2 * child + 1) {
    child += child + 1 < runs_.size() && kLater(runs_[child], runs_[child + 1]);
    if (!kLater(runs_[parent], runs_[child])) break;
    std::swap(runs_[parent], runs_[child]);
  }
  return record;
}

const char* Orderer::oldest_mapped_record() const {
  const char* oldest = nullptr;
  for (const Run& run : runs_)
    if (!run.owner && (!oldest || run.next < oldest)) oldest = run.next;
  return oldest;
}

}  // namespace sonde::replay
