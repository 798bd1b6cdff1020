// Which line of stat's table each counter adds to, and how.
#pragma once

#include <optional>
#include <vector>

#include "sonde/capture/event_set.h"
#include "sonde/stat/counts.h"

namespace sonde::counting {

struct RowOptions {
  Aggregation aggregation = Aggregation::kGlobal;
  std::optional<int> cache_level;  // else the last
  bool keeps_boxes_apart = false;  // of one uncore PMU
  bool merges_core_types = false;
  bool scale = true;
};

// A task's counter on one CPU is enabled wherever the task runs, so by its own times it would seem to have shared the
// hardware. This event, beside it, tells how long the task was really there.
capture::Event presence_event();
// Whether these are counted for tasks by CPU, and so need that.
bool needs_presence(const std::vector<capture::Event>& events, const capture::Target& target);

// With nothing counted yet.
Count row_for(const capture::Event& event);

class Rows {
 public:
  // `events` are all that the user named. The set has those that are no tools, in that order, and may then have the
  // presence event.
  static Result<Rows> of(const std::vector<capture::Event>& events, const capture::EventSet& set,
                         const RowOptions& options);

  const Table& blank() const { return blank_; }
  // `moved` is by counter, and `tools` by capture::Tool. Gives a total for each row.
  std::vector<Total> add_up(const capture::EventSet& set, const std::vector<capture::Reading>& moved,
                            const std::vector<uint64_t>& tools) const;

 private:
  class Builder;

  RowOptions options_;
  Table blank_;
  std::vector<std::optional<size_t>> row_of_counter_;
  std::vector<std::pair<size_t, capture::Tool>> tool_rows_;
};

}  // namespace sonde::counting
