// Pairs beginnings with ends, and gives each span a lane.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "sonde/timeline/model.h"

namespace sonde::timeline {

// Spans that belong to one thread or CPU, and nest.
class NestedSpans {
 public:
  // An end closes only a beginning of its own family.
  enum class Family : uint8_t { kMarker, kFsync, kWork, kIrq, kSoftirq, kCall };

  // False where it is nested too deeply to be anything but beginnings that never end.
  bool begin(Track& track, Family family, const Slice& slice, std::optional<size_t> lane = std::nullopt);
  // Closes the innermost of its family, or the one in `lane`. False where there is none. A `length` that the kernel has
  // measured holds in place of the time.
  bool end(Track& track, Family family, uint64_t time, std::optional<size_t> lane = std::nullopt,
           std::optional<uint64_t> length = std::nullopt);
  // Closes those that were begun on `cpu`, or all.
  void abandon(uint64_t time, uint32_t detail, std::optional<uint32_t> cpu = std::nullopt);

 private:
  struct Open {
    Slice slice;
    Family family;
    size_t lane;
  };
  static void close(Track& track, Open open, uint64_t time, std::optional<uint64_t> length = std::nullopt);

  absl::flat_hash_map<Track*, std::vector<Open>> open_;
};

// Spans that overlap freely and are matched by a key, such as disk requests.
class KeyedSpans {
 public:
  void begin(Track& track, std::string key, const Slice& slice);
  // Closes the oldest with this key. False where there is none.
  bool end(Track& track, const std::string& key, uint64_t time);
  // Closes the rest, and packs all into as few lanes as will hold them.
  void finish(uint64_t time, uint32_t detail);

 private:
  std::map<std::pair<Track*, std::string>, std::deque<size_t>> open_;
  absl::flat_hash_map<Track*, std::vector<Slice>> spans_;
};

}  // namespace sonde::timeline
