// Puts records in time order, without copying them.
//
// A recorder empties each CPU's ring in turn and ends the pass with FINISHED_ROUND. Each ring is in order, so the
// records come as sorted runs, and a new run begins wherever time falls. The runs wait in a heap and are merged.
//
// A record may leave once nothing earlier can still come. That assumes what FINISHED_ROUND promises: whatever is no
// later than the latest record of one round has come by the end of the next. A record that breaks the promise leaves
// as soon as it can, and is counted. Records of equal time, or of none, keep the order in which they came.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "sonde/perfdata/records.h"

namespace sonde::replay {

class Orderer {
 public:
  using Owners = std::vector<std::shared_ptr<const void>>;

  // Records are held until `slack` further bytes have come, on top of what FINISHED_ROUND promises, because some
  // files break that promise. Live use passes 0.
  Orderer(const perfdata::EventTable& events, uint64_t slack) : events_(events), slack_(slack) {}

  void push(const perfdata::Chunk& chunk);
  // No more will be pushed.
  void finish() { limit_ = UINT64_MAX; }
  // The next record whose turn has come. It is valid until the next call, or else for as long as the caller keeps what
  // this call and all later ones append to `owners`.
  std::optional<perfdata::Record> pop(Owners* owners = nullptr) {
    if (runs_.empty() || (runs_.front().time > limit_ && can_hold_more())) return std::nullopt;
    return take_first(owners);
  }

  // The first that is still waiting, of those without an owner.
  const char* oldest_mapped_record() const;
  // Records that came too late for their place.
  uint64_t late_records() const { return late_; }

 private:
  struct Run {
    uint64_t time;  // of its next record
    uint64_t sequence;
    const char *next, *end;
  };
  struct Holding {
    std::shared_ptr<const void> owner;
    uint64_t bytes;
  };
  struct Round {
    uint64_t latest_time, bytes_pushed;
  };

  uint64_t time_of(perfdata::Record record) const;
  void add_run(const char* begin, const char* end, const perfdata::Chunk& chunk);
  void end_round();
  bool can_hold_more() const;
  perfdata::Record take_first(Owners* owners);
  void retire_first_run(Owners* owners);
  void replace_first_run(const Run& sinking);

  const perfdata::EventTable& events_;
  uint64_t slack_;
  std::vector<Run> runs_;                            // a heap, earliest first
  absl::flat_hash_map<uint64_t, Holding> holdings_;  // by sequence, for the runs that have an owner
  std::deque<Round> rounds_;
  std::shared_ptr<const void> last_owner_;
  bool timed_ = false, has_rounds_ = false;
  uint64_t limit_ = 0, latest_pushed_ = 0, latest_popped_ = 0;
  uint64_t bytes_pushed_ = 0, bytes_held_ = 0, next_sequence_ = 0, late_ = 0;
};

}  // namespace sonde::replay
