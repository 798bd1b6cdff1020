#include "packed_samples.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <protozero/varint.hpp>

#include "groups.h"
#include "sonde/html/packed.h"

namespace sonde::flamegraph {
namespace {

using html::append_varint;

// Past this size, time is sliced more coarsely. Base 64 adds a third.
constexpr size_t kPackedBudget = 6'500'000;
constexpr uint64_t kSliceCountsToTry[] = {500, 100, 20};

// Nodes and cells have two more bits below their main number.
constexpr int kLowBits = 2;
constexpr uint32_t kMostClimbInLowBits = 3;
constexpr uint64_t kCellHasPeriod = 1, kCellHasSamples = 2;

// The shortest of 1, 2, 5, 10... nanoseconds that covers `duration` in `most` slices.
uint64_t round_slice(uint64_t duration, uint64_t most) {
  for (uint64_t power = 1;; power *= 10)
    for (const uint64_t step : {power, 2 * power, 5 * power})
      if (duration / step < most) return step;
}

class Packer {
 public:
  Packer(const profile::Profile& profile, const FlameTree& tree) : profile_(profile), tree_(tree) {
    const auto node_of = [&](uint32_t bucket) { return tree.node_of_bucket(bucket); };
    buckets_by_node_ = Groups(profile.buckets().size(), tree.size(), node_of).all();
    find_series();
    gather_moments();
    for (const profile::Source& source : profile.sources()) duration_ = std::max(duration_, source.duration_nanos);
  }

  PackedSamples pack(uint64_t most_slices) {
    PackedSamples packed{threads_, series_};
    if (!moments_.empty()) {
      packed.slice_nanos = round_slice(duration_, most_slices);
      packed.slices = duration_ / packed.slice_nanos + 1;
    }
    append_nodes(packed.bytes);
    uint32_t last_node = FlameTree::kRoot;
    next_moment_ = 0;
    for (const uint32_t bucket : buckets_by_node_) {
      const uint32_t node = tree_.node_of_bucket(bucket);
      const uint32_t series = series_of_context_[profile_.buckets()[bucket].context];
      append_varint(packed.bytes, node - last_node);
      append_varint(packed.bytes, series);
      last_node = node;
      cut_into_cells(bucket, packed.slice_nanos);
      append_cells(series_[series].usual_period, packed.bytes);
      packed.cells += cells_.size();
    }
    return packed;
  }

 private:
  struct Cell {
    uint64_t slice, period, samples;
  };
  static constexpr uint32_t kNoSeries = UINT32_MAX;

  void find_series() {
    absl::flat_hash_map<profile::Context, uint32_t> thread_ids;
    series_of_context_.assign(profile_.contexts().size(), kNoSeries);
    for (const profile::Bucket& bucket : profile_.buckets()) {
      if (series_of_context_[bucket.context] != kNoSeries) continue;
      const profile::Context& context = profile_.context_of(bucket);
      const profile::Context thread{
          .pid = context.pid, .tid = context.tid, .comm = context.comm, .source = context.source};
      const auto [place, added] = thread_ids.try_emplace(thread, threads_.size());
      if (added) threads_.push_back(thread);
      const profile::Totals& total = profile_.totals()[context.event];
      series_of_context_[bucket.context] = series_.size();
      series_.push_back({context.event, place->second, total.samples ? total.period / total.samples : 0});
    }
  }

  // Copies the moments into the order in which they will be packed, which saves a cache miss on each.
  void gather_moments() {
    if (profile_.moments().empty()) return;
    std::vector<uint32_t> counts(profile_.buckets().size());
    for (const profile::Moment& moment : profile_.moments()) ++counts[moment.bucket];
    std::vector<uint32_t> next_places(counts.size());
    uint32_t place = 0;
    for (const uint32_t bucket : buckets_by_node_) {
      next_places[bucket] = place;
      place += counts[bucket];
    }
    moments_.resize(place);
    for (const profile::Moment& moment : profile_.moments()) {
      moments_[next_places[moment.bucket]] = moment;
      ++next_places[moment.bucket];
    }
  }

  void append_nodes(std::string& bytes) const {
    for (uint32_t id = 1; id < tree_.size(); ++id) {
      const uint32_t climbed = tree_[id - 1].depth + 1 - tree_[id].depth;
      append_varint(bytes, uint64_t{tree_[id].label} << kLowBits | std::min(climbed, kMostClimbInLowBits));
      if (climbed >= kMostClimbInLowBits) append_varint(bytes, climbed - kMostClimbInLowBits);
    }
  }

  // Takes the bucket's moments, which are the next ones.
  void cut_into_cells(uint32_t id, uint64_t slice_nanos) {
    const profile::Bucket& bucket = profile_.buckets()[id];
    cells_.clear();
    if (slice_nanos == 0) {
      cells_.push_back({0, bucket.period, bucket.samples});
      return;
    }
    const bool intervals = profile_.events()[profile_.context_of(bucket).event].has_intervals();
    for (; next_moment_ < moments_.size() && moments_[next_moment_].bucket == id; ++next_moment_) {
      const profile::Moment& moment = moments_[next_moment_];
      const uint64_t last_slice = moment.time / slice_nanos;
      // A long wait is spread over the time that it took, not put where it ended.
      uint64_t start = intervals ? moment.time - std::min(moment.period, moment.time) : moment.time;
      uint64_t left = moment.period;
      while (start < last_slice * slice_nanos) {
        const uint64_t part = slice_nanos - start % slice_nanos;
        cells_.push_back({start / slice_nanos, part, 0});
        start += part;
        left -= part;
      }
      cells_.push_back({last_slice, left, 1});
    }
    merge_cells();
  }

  void merge_cells() {
    const auto earlier = [](const Cell& a, const Cell& b) { return a.slice < b.slice; };
    if (!std::is_sorted(cells_.begin(), cells_.end(), earlier)) std::sort(cells_.begin(), cells_.end(), earlier);
    size_t kept = 0;
    for (const Cell& cell : cells_) {
      if (kept > 0 && cells_[kept - 1].slice == cell.slice) {
        cells_[kept - 1].period += cell.period;
        cells_[kept - 1].samples += cell.samples;
      } else {
        cells_[kept] = cell;
        ++kept;
      }
    }
    cells_.resize(kept);
  }

  void append_cells(uint64_t usual_period, std::string& bytes) const {
    append_varint(bytes, cells_.size());
    uint64_t last_slice = 0;
    for (const Cell& cell : cells_) {
      const auto excess = static_cast<int64_t>(cell.period - cell.samples * usual_period);
      const uint64_t flags = (cell.samples != 1 ? kCellHasSamples : 0) | (excess != 0 ? kCellHasPeriod : 0);
      append_varint(bytes, (cell.slice - last_slice) << kLowBits | flags);
      if (flags & kCellHasSamples) append_varint(bytes, cell.samples);
      if (flags & kCellHasPeriod) append_varint(bytes, protozero::encode_zigzag64(excess));
      last_slice = cell.slice;
    }
  }

  const profile::Profile& profile_;
  const FlameTree& tree_;
  std::vector<uint32_t> buckets_by_node_;
  std::vector<profile::Context> threads_;
  std::vector<PackedSamples::Series> series_;
  std::vector<uint32_t> series_of_context_;
  std::vector<profile::Moment> moments_;
  size_t next_moment_ = 0;
  uint64_t duration_ = 0;
  std::vector<Cell> cells_;  // of one bucket
};

}  // namespace

PackedSamples pack_samples(const profile::Profile& profile, const FlameTree& tree) {
  Packer packer(profile, tree);
  PackedSamples packed;
  for (const uint64_t slices : kSliceCountsToTry) {
    packed = {};  // frees the last try before the next is made
    packed = packer.pack(slices);
    if (packed.bytes.size() <= kPackedBudget || packed.slices == 1) break;
  }
  return packed;
}

}  // namespace sonde::flamegraph
