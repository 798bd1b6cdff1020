// One event's samples grouped by sort keys, with Self and Children as perf defines them, and each row's call tree.
//
// The stack tree is laid out depth first, so that a node's descendants are one stretch of it, and the buckets, here
// called chains, are sorted by their class of thread and then by their leaf's place in that order. The chains that
// pass through a node are then one stretch too, and its weight is a difference of running sums. A row remembers its
// chains as a few such spans, and its call tree is grown from them when it is asked for, only as far as it is shown.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "sonde/profile/profile.h"
#include "sonde/profile/sort_keys.h"
#include "sonde/replay/filter.h"

namespace sonde::profile {

struct HistogramOptions {
  uint32_t event = 0;
  std::vector<SortKey> keys = default_sort_keys();
  bool children = true;
  replay::Filter filter;  // its threads and functions; the total stays that of all samples
  bool relative = false;  // unless this is set
  bool needs_parent = false;
  bool full_source_paths = false;
  // What orders the rows, where that is not their weight. Those under the limit are then left out.
  std::vector<Field> order;
  double order_limit = 0;  // percent
};

struct Row {
  std::span<const std::string_view> cells;  // by key, not escaped; the symbol has no "[.] "
  ContextId context;                        // of one of the samples in the row, as is
  replay::FrameId frame;
  uint64_t self = 0, children = 0;  // periods; without the option, children equals self
  uint64_t samples = 0;             // behind self
  uint64_t in_kernel = 0;           // of self

  uint64_t figure(Figure which) const;
};

enum class CallOrder { kCallerFirst, kCalleeFirst };

struct CallNode {
  replay::FrameId frame = 0;  // of no meaning in the root
  Totals total, ending;       // of the chains through this node, and of those that end here
  bool has_hidden_children = false;
  std::vector<CallNode> children;  // heaviest first
};

class Histogram {
 public:
  // The profile must outlive this, and not change.
  Histogram(const Profile& profile, HistogramOptions options);
  Histogram(const Histogram&) = delete;

  // Heaviest first, unless the options give an order.
  const std::vector<Row>& rows() const { return rows_; }
  Totals total() const { return total_; }
  const HistogramOptions& options() const { return options_; }
  const Profile& profile() const { return profile_; }

  // The chains of a row as perf shows them: whole for its own samples, and from the row's function onwards for the
  // rest of Children. Nodes lighter than `least_period` are never built. Rows may be done in parallel.
  CallNode call_tree(size_t row, CallOrder order, uint64_t least_period) const;

 private:
  class Builder;
  class RowTally;
  class TreeGrower;

  struct Node {
    uint32_t parent;
    uint32_t end;                     // one past its last descendant
    replay::FrameId frame, function;  // the latter is its Function::first_frame
  };
  static constexpr uint32_t kRoot = 0;
  struct Chain {
    uint32_t node, bucket;
    Totals before;  // the weight of all earlier chains
  };
  // Chains that are in a row through the same nodes. A row's own samples have the whole way from kRoot to their leaf.
  struct Span {
    uint32_t begin, end, outermost, innermost;
  };

  const Profile& profile_;
  HistogramOptions options_;
  Totals total_;
  std::vector<Row> rows_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> texts_;  // of the cells that the profile does not hold
  std::vector<Node> nodes_;
  std::vector<Chain> chains_;             // and one more, for the last one's weight
  std::vector<std::vector<Span>> spans_;  // by row; empty where there are no stacks
};

}  // namespace sonde::profile
