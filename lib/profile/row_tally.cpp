#include "row_tally.h"

#include <algorithm>

namespace sonde::profile {

Histogram::RowTally::RowTally(const Histogram& histogram, const RowClasses& classes)
    : histogram_(histogram),
      classes_(classes),
      has_stacks_(histogram.nodes_.size() > 1),
      latest_rows_(histogram.profile_.frames().size()) {}

// kNone where the frame is filtered out.
inline uint32_t Histogram::RowTally::row_of(uint32_t context_class, ContextId context, replay::FrameId frame) {
  const uint32_t frame_class = classes_.of_frame(frame);
  if (frame_class == RowClasses::kFilteredOut) return kNone;
  LatestRow& latest = latest_rows_[frame_class];
  if (latest.context_class != context_class) [[unlikely]] {
    latest = {context_class, static_cast<uint32_t>(entries.size())};
    entries.push_back({context_class, context, frame});
    if (has_stacks_) spans.emplace_back();
  }
  return latest.row;
}

inline void Histogram::RowTally::add_to_spans(uint32_t row, const Span& chain) {
  std::vector<Span>& own = spans[row];
  if (!own.empty() && own.back().end == chain.begin && own.back().outermost == chain.outermost &&
      own.back().innermost == chain.innermost)
    ++own.back().end;
  else
    own.push_back(chain);
}

// Nodes come from the leaf outwards.
inline void Histogram::RowTally::add_caller(uint32_t row, uint32_t chain, uint32_t node, uint32_t depth) {
  Entry& entry = entries[row];
  entry.depth = std::max(entry.depth, depth);
  entry.outermost = node;
  if (entry.last_chain == chain) return;  // recursion counts once
  entry.last_chain = chain;
  entry.innermost = node;
  callers_.push_back(row);
}

void Histogram::RowTally::add_chain(uint32_t index) {
  const uint32_t leaf = histogram_.chains_[index].node;
  const Bucket& bucket = histogram_.profile_.buckets()[histogram_.chains_[index].bucket];
  const uint32_t context_class = classes_.of_context(bucket.context);
  const uint32_t own_row = row_of(context_class, bucket.context, bucket.leaf);
  if (own_row != kNone) {
    entries[own_row].self += {bucket.period, bucket.samples};
    entries[own_row].children += bucket.period;
    if (histogram_.profile_.frames()[bucket.leaf].kernel) entries[own_row].in_kernel += bucket.period;
    if (leaf != kRoot) add_to_spans(own_row, {index, index + 1, kRoot, leaf});
  }
  if (!histogram_.options_.children) return;

  callers_.clear();
  uint32_t depth = 0;
  for (uint32_t node = leaf; node != kRoot; node = histogram_.nodes_[node].parent) {
    const uint32_t row = row_of(context_class, bucket.context, histogram_.nodes_[node].frame);
    if (row != own_row && row != kNone) add_caller(row, index, node, depth);
    ++depth;
  }
  for (const uint32_t row : callers_) {
    entries[row].children += bucket.period;
    add_to_spans(row, {index, index + 1, entries[row].outermost, entries[row].innermost});
  }
}

void Histogram::RowTally::add_chains(uint32_t begin, uint32_t end) {
  constexpr uint32_t kAhead = 8;
  for (uint32_t index = begin; index < end; ++index) {
    if (index + kAhead < end)
      __builtin_prefetch(&histogram_.profile_.buckets()[histogram_.chains_[index + kAhead].bucket]);
    add_chain(index);
  }
}

void Histogram::RowTally::append(RowTally later) {
  for (size_t index = 0; index < later.entries.size(); ++index) {
    const Entry& more = later.entries[index];
    const uint32_t row = row_of(more.context_class, more.context, more.frame);
    entries[row].self += more.self;
    entries[row].children += more.children;
    entries[row].in_kernel += more.in_kernel;
    entries[row].depth = std::max(entries[row].depth, more.depth);
    if (!has_stacks_) continue;
    std::vector<Span> more_spans = std::move(later.spans[index]);
    if (spans[row].empty())
      spans[row] = std::move(more_spans);
    else
      spans[row].insert(spans[row].end(), more_spans.begin(), more_spans.end());
  }
}

}  // namespace sonde::profile
