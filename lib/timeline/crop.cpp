#include <algorithm>

#include "sonde/timeline/model.h"

namespace sonde::timeline {
namespace {

// For slices and gaps. One that only touches a window is left out, unless it has no length.
template <typename Stretch>
std::vector<Stretch> parts_within(const std::vector<Stretch>& all, const std::vector<Window>& windows) {
  std::vector<Stretch> parts;
  for (const Stretch& whole : all)
    for (const Window& window : windows) {
      Stretch part = whole;
      part.start = std::max(whole.start, window.start);
      part.end = std::min(whole.end, window.end);
      if (part.start < part.end || (part.start == part.end && whole.start == whole.end)) parts.push_back(part);
    }
  return parts;
}

// Each window starts with the value that held then.
void crop_counter(Track& track, const std::vector<Window>& windows) {
  decltype(track.points) kept;
  auto point = track.points.begin();
  for (const Window& window : windows) {
    while (point != track.points.end() && point->first <= window.start) ++point;
    if (point != track.points.begin()) kept.emplace_back(window.start, std::prev(point)->second);
    for (; point != track.points.end() && point->first <= window.end; ++point) kept.push_back(*point);
  }
  track.points = std::move(kept);
}

}  // namespace

void crop(Timeline& timeline, const std::vector<Window>& all_windows) {
  const std::vector<Window> windows = [&] {
    std::vector<Window> within;
    for (const Window& window : all_windows)
      for (const Window& part : parts_within<Window>({timeline.extent}, {window})) within.push_back(part);
    return within;
  }();
  timeline.extent = windows.empty() ? Window() : Window{windows.front().start, windows.back().end};
  timeline.gaps = parts_within(timeline.gaps, windows);
  timeline.unknown = parts_within(timeline.unknown, windows);
  std::erase_if(timeline.wakeups, [&](const Wakeup& wakeup) {
    return wakeup.run_time < timeline.extent.start || wakeup.run_time > timeline.extent.end;
  });
  for (Track& track : timeline.tracks) {
    crop_counter(track, windows);
    for (Lane& lane : track.lanes) lane = parts_within(lane, windows);
    const bool is_cpu = track.kind == Track::Kind::kCpu && !windows.empty();
    for (size_t next = 1; is_cpu && next < windows.size(); ++next)
      timeline.unknown.push_back({windows[next - 1].end, windows[next].start, 0, static_cast<uint32_t>(track.id)});
    while (!is_cpu && !track.lanes.empty() && track.lanes.back().empty()) track.lanes.pop_back();
  }
}

}  // namespace sonde::timeline
