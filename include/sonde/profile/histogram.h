// One event's samples grouped by sort keys, with Self and Children as perf defines them, and each row's call tree.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sonde/profile/profile.h"
#include "sonde/replay/filter.h"

namespace sonde::profile {

// As in perf, kPid tells threads apart. kTgid is the process.
enum class SortKey { kComm, kPid, kTid, kTgid, kObject, kSymbol, kCpu, kSourceLine, kSourceFile, kTrace };

Result<std::vector<SortKey>> parse_sort_keys(std::string_view text);
std::string_view sort_key_name(SortKey key);     // "dso"
std::string_view sort_key_heading(SortKey key);  // "Shared Object"
// Turns on what the profile must keep for these keys.
void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options);

struct HistogramOptions {
  uint32_t event = 0;
  std::vector<SortKey> keys = {SortKey::kComm, SortKey::kObject, SortKey::kSymbol};
  bool children = true;
  replay::Filter filter;  // its threads and functions; the total stays that of all samples
};

struct Row {
  std::vector<std::string> cells;  // by key, not escaped; the symbol has no "[.] "
  ContextId context;               // of one of the samples in the row, as is
  replay::FrameId frame;
  uint64_t self = 0, children = 0;  // periods; without the option, children equals self
  uint64_t samples = 0;             // behind self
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
  Histogram(const Profile& profile, HistogramOptions options);

  // Heaviest first.
  const std::vector<Row>& rows() const { return rows_; }
  Totals total() const { return total_; }
  const HistogramOptions& options() const { return options_; }
  const Profile& profile() const { return profile_; }

  // The chains of a row as perf shows them: whole for its own samples, and from the row's function onwards for the
  // rest of Children. Nodes lighter than `least_period` are never built. Rows may be done in parallel.
  CallNode call_tree(size_t row, CallOrder order, uint64_t least_period) const;

 private:
  class Builder;
  class TreeGrower;

  // The stack tree in depth-first order, so that a node's descendants are the nodes from it up to `end`.
  struct Node {
    uint32_t parent, end;
    replay::FrameId frame, function;  // the latter is its Function::first_frame
  };
  static constexpr uint32_t kRoot = 0;
  // A bucket. They are sorted by thread and node, and the weight of any stretch of them is a difference.
  struct Chain {
    uint32_t node, bucket;
    Totals before;
  };
  // Chains that are in a row through the same nodes. A row's own samples have the whole way from kRoot to their leaf.
  struct Span {
    uint32_t begin, end, outermost, innermost;
  };

  const Profile& profile_;
  HistogramOptions options_;
  Totals total_;
  std::vector<Row> rows_;
  std::vector<Node> nodes_;
  std::vector<Chain> chains_;             // and one more, for the last one's weight
  std::vector<std::vector<Span>> spans_;  // by row
};

}  // namespace sonde::profile
