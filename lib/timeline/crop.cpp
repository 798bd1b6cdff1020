#include <algorithm>
#include <tuple>

#include "sonde/timeline/model.h"

namespace sonde::timeline {
namespace {

using replay::TimeRange;

template <typename Stretch>
std::tuple<uint64_t&, uint64_t&> ends_of(Stretch& stretch) {
  return {stretch.start, stretch.end};
}

std::tuple<uint64_t&, uint64_t&> ends_of(TimeRange& range) { return {range.first, range.last}; }

// One that only touches a window is left out, unless it has no length.
template <typename Stretch>
std::vector<Stretch> parts_within(const std::vector<Stretch>& all, const std::vector<TimeRange>& windows) {
  std::vector<Stretch> parts;
  for (const Stretch& whole : all)
    for (const TimeRange& window : windows) {
      Stretch part = whole;
      auto [start, end] = ends_of(part);
      const bool is_instant = start == end;
      start = std::max(start, window.first);
      end = std::min(end, window.last);
      if (start < end || (start == end && is_instant)) parts.push_back(part);
    }
  return parts;
}

// Each window starts with the value that held then.
void crop_counter(Track& track, const std::vector<TimeRange>& windows) {
  decltype(track.points) kept;
  auto point = track.points.begin();
  for (const TimeRange& window : windows) {
    while (point != track.points.end() && point->first <= window.first) ++point;
    if (point != track.points.begin()) kept.emplace_back(window.first, std::prev(point)->second);
    for (; point != track.points.end() && point->first <= window.last; ++point) kept.push_back(*point);
  }
  track.points = std::move(kept);
}

}  // namespace

void crop(Timeline& timeline, const std::vector<TimeRange>& all_windows) {
  const std::vector<TimeRange> windows = parts_within<TimeRange>({timeline.extent}, all_windows);
  timeline.extent = windows.empty() ? TimeRange{0, 0} : TimeRange{windows.front().first, windows.back().last};
  timeline.gaps = parts_within(timeline.gaps, windows);
  timeline.unknown = parts_within(timeline.unknown, windows);
  std::erase_if(timeline.wakeups, [&](const Wakeup& wakeup) {
    return wakeup.run_time < timeline.extent.first || wakeup.run_time > timeline.extent.last;
  });
  for (Track& track : timeline.tracks) {
    crop_counter(track, windows);
    for (Lane& lane : track.lanes) lane = parts_within(lane, windows);
    const bool is_cpu = track.kind == Track::Kind::kCpu && !windows.empty();
    for (size_t next = 1; is_cpu && next < windows.size(); ++next)
      timeline.unknown.push_back({windows[next - 1].last, windows[next].first, 0, static_cast<uint32_t>(track.id)});
    while (!is_cpu && !track.lanes.empty() && track.lanes.back().empty()) track.lanes.pop_back();
  }
}

}  // namespace sonde::timeline
