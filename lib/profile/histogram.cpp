#include "sonde/profile/histogram.h"

#include <algorithm>
#include <tuple>

#include "row_tally.h"
#include "sonde/base/pages.h"
#include "sonde/base/parallel.h"

namespace sonde::profile {

using replay::FrameId;

class Histogram::Builder {
 public:
  explicit Builder(Histogram& histogram)
      : histogram_(histogram),
        profile_(histogram.profile_),
        options_(histogram.options_),
        classes_(profile_, options_, histogram.texts_) {}

  void build() {
    order_chains(order_nodes());
    make_rows(tally_chains());
  }

 private:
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

    reserve_large(histogram_.nodes_, stacks.size());
    histogram_.nodes_.resize(stacks.size());
    histogram_.nodes_[kRoot].end = sizes[kEmptyStack];
    parallel_runs(stacks.size(), [&](size_t begin, size_t end) {
      for (StackId stack = std::max<size_t>(begin, 1); stack < end; ++stack) {
        const FrameId frame = stacks.frame(stack);
        histogram_.nodes_[places[stack]] = {places[stacks.parent(stack)], places[stack] + sizes[stack], frame,
                                            frames.function(classes_.function_of(frame)).first_frame};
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
      if (context_class != RowClasses::kFilteredOut) order.push_back({context_class, places[bucket.stack], index});
    }
    parallel_sort(order);
    Totals before;
    reserve_large(histogram_.chains_, order.size() + 1);
    for (const Entry& entry : order) {
      histogram_.chains_.push_back({entry.node, entry.bucket, before});
      before += {buckets[entry.bucket].period, buckets[entry.bucket].samples};
    }
    histogram_.chains_.push_back({kRoot, 0, before});
  }

  RowTally tally_chains() const {
    constexpr size_t kLeastPart = 4096, kMostParts = 8;  // each takes memory by the frames
    const size_t chains = histogram_.chains_.size() - 1;
    // Without Children there is too little to do.
    const size_t most_parts = options_.children ? std::min<size_t>(worker_count(), kMostParts) : 1;
    const size_t count = std::clamp<size_t>(chains / kLeastPart, 1, most_parts);
    std::vector<RowTally> parts(count, RowTally(histogram_, classes_));
    parallel_for(count,
                 [&](size_t part) { parts[part].add_chains(chains * part / count, chains * (part + 1) / count); });
    for (size_t part = 1; part < count; ++part) parts[0].append(std::move(parts[part]));
    return std::move(parts[0]);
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

  // Figures go down, and keys up.
  bool is_ordered_before(const Row& a, const Row& b) const {
    for (const Field& field : options_.order) {
      if (const Figure* figure = std::get_if<Figure>(&field)) {
        if (a.figure(*figure) != b.figure(*figure)) return a.figure(*figure) > b.figure(*figure);
        continue;
      }
      const SortKey key = std::get<SortKey>(field);
      const size_t index = std::ranges::find(options_.keys, key) - options_.keys.begin();
      const std::string_view first = a.cells[index], second = b.cells[index];
      const bool is_number = key == SortKey::kTime || key == SortKey::kCycles;
      if (is_number && first.size() != second.size()) return first.size() < second.size();
      if (first != second) return first < second;
    }
    return false;
  }

  void make_rows(RowTally tally) {
    const std::vector<RowTally::Entry>& entries = tally.entries;
    histogram_.cells_.reserve(entries.size() * options_.keys.size());
    for (const RowTally::Entry& entry : entries)
      for (const SortKey key : options_.keys)
        histogram_.cells_.push_back(classes_.cell(key, entry.context, entry.frame));

    struct Rank {
      uint64_t children, self;
      uint32_t depth, row;
    };
    std::vector<Rank> ranks;
    ranks.reserve(entries.size());
    for (uint32_t row = 0; row < entries.size(); ++row)
      ranks.push_back({entries[row].children, entries[row].self.period, entries[row].depth, row});
    parallel_sort(ranks, [this](const Rank& a, const Rank& b) {
      if (a.children != b.children) return a.children > b.children;
      if (a.depth != b.depth) return a.depth > b.depth;  // callers come first
      return a.self != b.self ? a.self > b.self : has_earlier_cells(a.row, b.row);
    });
    const auto row_at = [&](const Rank& rank) {
      const RowTally::Entry& entry = entries[rank.row];
      return Row{cells_of(rank.row), entry.context,      entry.frame,    entry.self.period,
                 entry.children,     entry.self.samples, entry.in_kernel};
    };
    if (options_.relative) {
      histogram_.total_ = {};
      for (const RowTally::Entry& entry : entries) histogram_.total_ += entry.self;
    }
    if (!options_.order.empty()) {
      const double least = options_.order_limit * static_cast<double>(histogram_.total_.period) / 100;
      std::erase_if(ranks, [&](const Rank& rank) { return static_cast<double>(rank.children) < least; });
      std::ranges::stable_sort(ranks,
                               [&](const Rank& a, const Rank& b) { return is_ordered_before(row_at(a), row_at(b)); });
    }
    histogram_.rows_.reserve(ranks.size());
    histogram_.spans_.reserve(tally.spans.size());
    for (const Rank& rank : ranks) {
      histogram_.rows_.push_back(row_at(rank));
      if (!tally.spans.empty()) histogram_.spans_.push_back(std::move(tally.spans[rank.row]));
    }
  }

  Histogram& histogram_;
  const Profile& profile_;
  const HistogramOptions& options_;
  RowClasses classes_;
};

uint64_t Row::figure(Figure which) const {
  switch (which) {
    case Figure::kChildren:
      return children;
    case Figure::kSamples:
      return samples;
    case Figure::kInKernel:
      return in_kernel;
    case Figure::kInUser:
      return self - in_kernel;
    case Figure::kSelf:
    case Figure::kPeriod:
      break;
  }
  return self;
}

Histogram::Histogram(const Profile& profile, HistogramOptions options)
    : profile_(profile), options_(std::move(options)) {
  Builder(*this).build();
}

}  // namespace sonde::profile
