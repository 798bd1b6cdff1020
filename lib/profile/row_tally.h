// Adds up a stretch of a histogram's chains by row. Stretches are done on every core, and appended in order.
#pragma once

#include <vector>

#include "row_classes.h"
#include "sonde/profile/histogram.h"

namespace sonde::profile {

class Histogram::RowTally {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Entry {
    uint32_t context_class;
    ContextId context;  // of the first sample in the row, as is
    replay::FrameId frame;
    uint32_t depth = 0;  // the furthest that it has been from a leaf
    Totals self;
    uint64_t children = 0, in_kernel = 0;
    uint32_t last_chain = kNone;
    uint32_t outermost = 0, innermost = 0;  // its nodes in that chain
  };

  RowTally(const Histogram& histogram, const RowClasses& classes);

  void add_chains(uint32_t begin, uint32_t end);
  // Takes the tally of the stretch that follows.
  void append(RowTally later);

  // Both by row, in the order in which they came. There are no spans where there are no stacks.
  std::vector<Entry> entries;
  std::vector<std::vector<Span>> spans;

 private:
  // The chains come one class of contexts after another, so a class of frames needs to know only its latest row.
  struct LatestRow {
    uint32_t context_class = kNone, row = 0;
  };

  uint32_t row_of(uint32_t context_class, ContextId context, replay::FrameId frame);
  void add_chain(uint32_t index);
  void add_caller(uint32_t row, uint32_t chain, uint32_t node, uint32_t depth);
  void add_to_spans(uint32_t row, const Span& chain);

  const Histogram& histogram_;
  const RowClasses& classes_;
  const bool has_stacks_;
  std::vector<LatestRow> latest_rows_;  // by class of frames
  std::vector<uint32_t> callers_;       // the rows of one chain
};

}  // namespace sonde::profile
