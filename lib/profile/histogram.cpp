#include "sonde/profile/histogram.h"

#include <algorithm>
#include <tuple>

#include "row_classes.h"
#include "sonde/base/parallel.h"

namespace sonde::profile {

using replay::FrameId;

class Histogram::Builder {
 public:
  explicit Builder(Histogram& histogram)
      : histogram_(histogram),
        profile_(histogram.profile_),
        options_(histogram.options_),
        has_stacks_(profile_.stacks().size() > 1),
        classes_(profile_, options_, histogram.texts_),
        frame_classes_(profile_.frames().size(), kNotYetSeen),
        latest_rows_(profile_.frames().size()) {}

  void build() {
    order_chains(order_nodes());
    for (uint32_t index = 0; index + 1 < histogram_.chains_.size(); ++index) add_chain(index);
    sort_rows();
  }

 private:
  static constexpr uint32_t kNotYetSeen = UINT32_MAX, kFilteredOut = RowClasses::kFilteredOut;

  // The chains come one class of contexts after another, so a class of frames needs to know only its latest row.
  struct LatestRow {
    uint32_t context_class = kNotYetSeen, row = 0;
  };
  // A row while it is being counted.
  struct Tally {
    ContextId context;
    FrameId frame;
    Totals self;
    uint64_t children = 0;
    uint32_t depth = 0;  // the furthest that it has been from a leaf
    uint32_t last_chain = kNotYetSeen;
    uint32_t outermost = 0, innermost = 0;  // its nodes in that chain
  };

  // Lays out nodes_, and returns each stack's place in it.
  std::vector<uint32_t> order_nodes() {
    const StackTable& stacks = profile_.stacks();
    const replay::Frames& frames = profile_.frames();
    std::vector<uint32_t> sizes(stacks.size(), 1);  // of each subtree
    for (StackId stack = stacks.size() - 1; stack > 0; --stack) sizes[stacks.parent(stack)] += sizes[stack];

    // Parents come before their children. Each child goes after those of its siblings that have been placed.
    std::vector<uint32_t> places(stacks.size(), kRoot), next_free(stacks.size(), kRoot + 1);
    for (StackId stack = 1; stack < stacks.size(); ++stack) {
      places[stack] = next_free[stacks.parent(stack)];
      next_free[stacks.parent(stack)] += sizes[stack];
      next_free[stack] = places[stack] + 1;
    }

    histogram_.nodes_.resize(stacks.size());
    histogram_.nodes_[kRoot].end = sizes[kEmptyStack];
    parallel_runs(stacks.size(), [&](size_t begin, size_t end) {
      for (StackId stack = std::max<size_t>(begin, 1); stack < end; ++stack) {
        const FrameId frame = stacks.frame(stack);
        histogram_.nodes_[places[stack]] = {places[stacks.parent(stack)], places[stack] + sizes[stack], frame,
                                            frames.function_of(frame).first_frame};
      }
    });
    return places;
  }

  void order_chains(const std::vector<uint32_t>& places) {
    struct Entry {
      uint32_t context_class, node, bucket;
      bool operator<(const Entry& other) const {
        return std::tie(context_class, node, bucket) < std::tie(other.context_class, other.node, other.bucket);
      }
    };
    const std::vector<Bucket>& buckets = profile_.buckets();
    std::vector<Entry> order;
    order.reserve(buckets.size());
    for (uint32_t index = 0; index < buckets.size(); ++index) {
      const Bucket& bucket = buckets[index];
      if (profile_.context_of(bucket).event != options_.event) continue;
      histogram_.total_ += {bucket.period, bucket.samples};
      const uint32_t context_class = classes_.of_context(bucket.context);
      if (context_class != kFilteredOut) order.push_back({context_class, places[bucket.stack], index});
    }
    parallel_sort(order);
    Totals before;
    histogram_.chains_.reserve(order.size() + 1);
    for (const Entry& entry : order) {
      histogram_.chains_.push_back({entry.node, entry.bucket, before});
      before += {buckets[entry.bucket].period, buckets[entry.bucket].samples};
    }
    histogram_.chains_.push_back({kRoot, 0, before});
  }

  uint32_t row_of(ContextId context, uint32_t context_class, FrameId frame) {
    if (frame_classes_[frame] == kNotYetSeen) frame_classes_[frame] = classes_.of_frame(frame);
    if (frame_classes_[frame] == kFilteredOut) return kFilteredOut;
    LatestRow& latest = latest_rows_[frame_classes_[frame]];
    if (latest.context_class != context_class) latest = {context_class, add_row(context, frame)};
    return latest.row;
  }

  uint32_t add_row(ContextId context, FrameId frame) {
    tallies_.push_back({context, frame});
    for (const SortKey key : options_.keys) histogram_.cells_.push_back(classes_.cell(key, context, frame));
    if (has_stacks_) spans_.emplace_back();
    return tallies_.size() - 1;
  }

  void add_to_spans(uint32_t row, const Span& chain) {
    std::vector<Span>& spans = spans_[row];
    if (!spans.empty() && spans.back().end == chain.begin && spans.back().outermost == chain.outermost &&
        spans.back().innermost == chain.innermost)
      ++spans.back().end;
    else
      spans.push_back(chain);
  }

  void add_chain(uint32_t index) {
    const uint32_t leaf = histogram_.chains_[index].node;
    const Bucket& bucket = profile_.buckets()[histogram_.chains_[index].bucket];
    const uint32_t context_class = classes_.of_context(bucket.context);
    const uint32_t own_row = row_of(bucket.context, context_class, bucket.leaf);
    if (own_row != kFilteredOut) {
      tallies_[own_row].self += {bucket.period, bucket.samples};
      tallies_[own_row].children += bucket.period;
      if (leaf != kRoot) add_to_spans(own_row, {index, index + 1, kRoot, leaf});
    }
    if (!options_.children) return;

    callers_.clear();
    uint32_t depth = 0;
    for (uint32_t node = leaf; node != kRoot; node = histogram_.nodes_[node].parent) {
      const uint32_t row = row_of(bucket.context, context_class, histogram_.nodes_[node].frame);
      if (row != own_row && row != kFilteredOut) add_caller(row, index, node, depth);
      ++depth;
    }
    for (const uint32_t row : callers_) {
      tallies_[row].children += bucket.period;
      add_to_spans(row, {index, index + 1, tallies_[row].outermost, tallies_[row].innermost});
    }
  }

  // Nodes come from the leaf outwards.
  void add_caller(uint32_t row, uint32_t chain, uint32_t node, uint32_t depth) {
    Tally& tally = tallies_[row];
    tally.depth = std::max(tally.depth, depth);
    tally.outermost = node;
    if (tally.last_chain == chain) return;  // recursion counts once
    tally.last_chain = chain;
    tally.innermost = node;
    callers_.push_back(row);
  }

  std::span<const std::string_view> cells_of(uint32_t row) const {
    return std::span(histogram_.cells_).subspan(row * options_.keys.size(), options_.keys.size());
  }

  bool has_earlier_cells(uint32_t a, uint32_t b) const {
    const std::span<const std::string_view> first = cells_of(a), second = cells_of(b);
    for (size_t key = 0; key < first.size(); ++key) {
      const bool same_text = first[key].data() == second[key].data() && first[key].size() == second[key].size();
      if (const int order = same_text ? 0 : first[key].compare(second[key])) return order < 0;
    }
    return a < b;
  }

  void sort_rows() {
    struct Rank {
      uint64_t children, self;
      uint32_t depth, row;
    };
    std::vector<Rank> ranks;
    ranks.reserve(tallies_.size());
    for (uint32_t row = 0; row < tallies_.size(); ++row)
      ranks.push_back({tallies_[row].children, tallies_[row].self.period, tallies_[row].depth, row});
    parallel_sort(ranks, [this](const Rank& a, const Rank& b) {
      if (a.children != b.children) return a.children > b.children;
      if (a.depth != b.depth) return a.depth > b.depth;  // callers come first
      return a.self != b.self ? a.self > b.self : has_earlier_cells(a.row, b.row);
    });
    histogram_.rows_.reserve(ranks.size());
    histogram_.spans_.reserve(spans_.size());
    for (const Rank& rank : ranks) {
      const Tally& tally = tallies_[rank.row];
      histogram_.rows_.push_back(
          {cells_of(rank.row), tally.context, tally.frame, tally.self.period, tally.children, tally.self.samples});
      if (has_stacks_) histogram_.spans_.push_back(std::move(spans_[rank.row]));
    }
  }

  Histogram& histogram_;
  const Profile& profile_;
  const HistogramOptions& options_;
  const bool has_stacks_;
  RowClasses classes_;
  std::vector<uint32_t> frame_classes_;   // by frame
  std::vector<LatestRow> latest_rows_;    // by class of frames
  std::vector<Tally> tallies_;            // by row, in the order in which they came
  std::vector<std::vector<Span>> spans_;  // likewise
  std::vector<uint32_t> callers_;         // the rows of one chain
};

Histogram::Histogram(const Profile& profile, HistogramOptions options)
    : profile_(profile), options_(std::move(options)) {
  Builder(*this).build();
}

}  // namespace sonde::profile
