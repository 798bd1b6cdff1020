#include "span_builder.h"

#include <algorithm>
#include <queue>

namespace sonde::timeline {

void NestedSpans::close(Track& track, Open open, uint64_t time, std::optional<uint64_t> length) {
  if (track.lanes.size() <= open.lane) track.lanes.resize(open.lane + 1);
  Lane& lane = track.lanes[open.lane];
  if (!lane.empty()) open.slice.start = std::max(open.slice.start, lane.back().end);
  open.slice.end = length ? open.slice.start + *length : std::max(time, open.slice.start);
  lane.push_back(open.slice);
}

bool NestedSpans::begin(Track& track, Family family, const Slice& slice, std::optional<size_t> lane) {
  constexpr size_t kDeepest = 256;
  std::vector<Open>& open = open_[&track];
  // Whatever is still open in this lane has lost its end.
  const auto occupant = std::find_if(open.begin(), open.end(), [&](const Open& o) { return o.lane == lane; });
  if (occupant != open.end()) open.erase(occupant);
  const size_t chosen = lane.value_or(open.empty() ? 0 : open.back().lane + 1);
  if (chosen < kDeepest) open.push_back({slice, family, chosen});
  return chosen < kDeepest;
}

bool NestedSpans::end(Track& track, Family family, uint64_t time, std::optional<size_t> lane,
                      std::optional<uint64_t> length) {
  std::vector<Open>& open = open_[&track];
  const auto found = std::find_if(open.rbegin(), open.rend(),
                                  [&](const Open& o) { return o.family == family && o.lane == lane.value_or(o.lane); });
  if (found == open.rend()) return false;
  close(track, *found, time, length);
  open.erase(std::next(found).base());
  return true;
}

void NestedSpans::abandon(uint64_t time, uint32_t detail, std::optional<uint32_t> cpu) {
  for (auto& entry : open_)
    std::erase_if(entry.second, [&](Open open) {
      if (open.slice.link != cpu.value_or(open.slice.link)) return false;
      open.slice.detail = detail;
      close(*entry.first, open, time);
      return true;
    });
}

void KeyedSpans::begin(Track& track, std::string key, const Slice& slice) {
  std::vector<Slice>& spans = spans_[&track];
  open_[{&track, std::move(key)}].push_back(spans.size());
  spans.push_back(slice);
}

bool KeyedSpans::end(Track& track, const std::string& key, uint64_t time) {
  const auto found = open_.find({&track, key});
  if (found == open_.end()) return false;
  spans_[&track][found->second.front()].end = time;
  found->second.pop_front();
  if (found->second.empty()) open_.erase(found);
  return true;
}

void KeyedSpans::finish(uint64_t time, uint32_t detail) {
  for (const auto& [key, indexes] : open_)
    for (const size_t index : indexes) {
      Slice& slice = spans_[key.first][index];
      slice.end = time;
      slice.detail = detail;
    }
  // Spans are in the order of their starts, and each takes the lowest lane that is free by then.
  using Busy = std::pair<uint64_t, size_t>;  // until when, and which lane
  for (const auto& [track, spans] : spans_) {
    std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy;
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> free;
    for (const Slice& slice : spans) {
      for (; !busy.empty() && busy.top().first <= slice.start; busy.pop()) free.push(busy.top().second);
      if (free.empty()) {
        free.push(track->lanes.size());
        track->lanes.emplace_back();
      }
      track->lanes[free.top()].push_back(slice);
      busy.emplace(slice.end, free.top());
      free.pop();
    }
  }
}

}  // namespace sonde::timeline
