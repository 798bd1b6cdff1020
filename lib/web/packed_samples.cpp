#include "packed_samples.h"

#include <algorithm>

#include "sonde/digest/groups.h"

namespace sonde::web {
namespace {

constexpr uint64_t kMostSlices = 500, kFewestSlices = 16;
// Past this size, time is sliced more coarsely. Base 64 adds a third.
constexpr size_t kPackedBudget = 6'500'000;

void put_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

// The shortest of 1, 2, 5, 10... nanoseconds that covers `duration` in `most` slices.
uint64_t round_slice(uint64_t duration, uint64_t most) {
  for (uint64_t power = 1;; power *= 10)
    for (const uint64_t step : {power, 2 * power, 5 * power})
      if (duration / step < most) return step;
}

class Packer {
 public:
  Packer(const digest::Digest& digest, const digest::FlameTree& tree)
      : digest_(digest), tree_(tree), by_node_(digest::Groups(digest.entries.size(), tree.size(), [&](uint32_t entry) {
                                                 return tree.node_of_entry(entry);
                                               }).all()) {
    const std::vector<digest::Totals> totals = digest.totals();
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> ids;
    for (const digest::Entry& entry : digest.entries) {
      const auto [place, added] = ids.try_emplace(std::pair(entry.event, entry.thread), series_.size());
      const digest::Totals& total = totals[entry.event];
      if (added) series_.push_back({entry.event, entry.thread, total.samples ? total.period / total.samples : 0});
      series_of_entry_.push_back(place->second);
    }
    if (digest.has_moments()) gather_moments();
    for (const digest::Source& source : digest.sources) duration_ = std::max(duration_, source.duration_nanos);
  }

  PackedSamples pack(uint64_t most_slices) {
    PackedSamples packed{series_};
    if (digest_.has_moments()) {
      packed.slice_nanos = round_slice(duration_, most_slices);
      packed.slices = duration_ / packed.slice_nanos + 1;
    }
    for (uint32_t id = 1; id < tree_.size(); ++id) {
      const uint32_t climbed = tree_[id - 1].depth + 1 - tree_[id].depth;
      put_varint(packed.bytes, uint64_t{tree_[id].label} * 4 + std::min(climbed, 3U));
      if (climbed >= 3) put_varint(packed.bytes, climbed - 3);
    }
    uint32_t last_node = 0;
    next_moment_ = 0;
    for (const uint32_t entry : by_node_) {
      put_varint(packed.bytes, tree_.node_of_entry(entry) - last_node);
      last_node = tree_.node_of_entry(entry);
      put_varint(packed.bytes, series_of_entry_[entry]);
      slice(entry, packed.slice_nanos);
      put_cells(series_[series_of_entry_[entry]].usual_period, packed.bytes);
      packed.cells += cells_.size();
    }
    return packed;
  }

 private:
  struct Cell {
    uint64_t slice, period, samples;
  };

  // Copies the moments into the order in which they will be packed, which saves a cache miss on each.
  void gather_moments() {
    std::vector<uint32_t> places(digest_.entries.size());
    for (const digest::Moment& moment : digest_.moments) ++places[moment.entry];
    uint32_t place = 0;
    for (const uint32_t entry : by_node_) place += std::exchange(places[entry], place);
    moments_.resize(place);
    for (const digest::Moment& moment : digest_.moments) moments_[places[moment.entry]++] = moment;
  }

  void slice(uint32_t id, uint64_t length) {
    const digest::Entry& entry = digest_.entries[id];
    cells_.clear();
    if (!length) return cells_.push_back({0, entry.period, entry.samples});
    const bool intervals = digest_.events[entry.event].has_intervals();
    for (; next_moment_ < moments_.size() && moments_[next_moment_].entry == id; ++next_moment_) {
      const digest::Moment& moment = moments_[next_moment_];
      const uint64_t last_slice = moment.time / length;
      // A long wait is spread over the time that it took, not put where it ended.
      uint64_t start = intervals ? moment.time - std::min(moment.period, moment.time) : moment.time;
      uint64_t left = moment.period;
      while (start < last_slice * length) {
        const uint64_t part = length - start % length;
        cells_.push_back({start / length, part, 0});
        start += part;
        left -= part;
      }
      cells_.push_back({last_slice, left, 1});
    }
    const auto earlier = [](const Cell& a, const Cell& b) { return a.slice < b.slice; };
    if (!std::is_sorted(cells_.begin(), cells_.end(), earlier)) std::sort(cells_.begin(), cells_.end(), earlier);
    size_t kept = 0;
    for (const Cell& cell : cells_) {
      if (kept && cells_[kept - 1].slice == cell.slice) {
        cells_[kept - 1].period += cell.period;
        cells_[kept - 1].samples += cell.samples;
      } else {
        cells_[kept++] = cell;
      }
    }
    cells_.resize(kept);
  }

  void put_cells(uint64_t usual_period, std::string& bytes) const {
    put_varint(bytes, cells_.size());
    uint64_t last_slice = 0;
    for (const Cell& cell : cells_) {
      const uint64_t usual = cell.samples * usual_period;
      put_varint(bytes, (cell.slice - last_slice) * 4 + (cell.samples != 1) * 2 + (cell.period != usual));
      if (cell.samples != 1) put_varint(bytes, cell.samples);
      if (cell.period != usual)
        put_varint(bytes, cell.period > usual ? (cell.period - usual) * 2 : (usual - cell.period) * 2 - 1);
      last_slice = cell.slice;
    }
  }

  const digest::Digest& digest_;
  const digest::FlameTree& tree_;
  std::vector<digest::Moment> moments_;
  size_t next_moment_ = 0;
  std::vector<uint32_t> by_node_, series_of_entry_;
  std::vector<PackedSamples::Series> series_;
  uint64_t duration_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace

PackedSamples pack_samples(const digest::Digest& digest, const digest::FlameTree& tree) {
  Packer packer(digest, tree);
  for (uint64_t slices = kMostSlices;; slices /= 5) {
    PackedSamples packed = packer.pack(slices);
    if (packed.bytes.size() <= kPackedBudget || packed.slices == 1 || slices / 5 < kFewestSlices) return packed;
  }
}

}  // namespace sonde::web
