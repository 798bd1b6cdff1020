#include "tracks.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace sonde::exporters {
namespace {

// "nginx 1234", with the event and the file where there are several.
std::string track_name(const profile::Profile& profile, const profile::Context& context) {
  const std::string& comm = profile.text(context.comm);
  std::string name = comm.empty() ? "all" : comm;
  if (!comm.empty() && context.tid >= 0) name += fmt::format(" {}", context.tid);
  if (profile.events().size() > 1) name += fmt::format(" ({})", profile.events()[context.event].name);
  if (profile.sources().size() > 1) name += " in " + profile.sources()[context.source].name;
  return name;
}

}  // namespace

std::vector<Track> make_tracks(const profile::Profile& profile, bool in_time) {
  constexpr uint32_t kNoTrack = UINT32_MAX;
  const std::vector<profile::Bucket>& buckets = profile.buckets();
  std::vector<Track> tracks;
  std::vector<uint32_t> track_of_context(profile.contexts().size(), kNoTrack);
  for (uint32_t id = 0; id < buckets.size(); ++id) {
    uint32_t& index = track_of_context[buckets[id].context];
    if (index == kNoTrack) {
      const profile::Context& context = profile.context_of(buckets[id]);
      index = tracks.size();
      tracks.push_back({track_name(profile, context), context});
    }
    tracks[index].period += buckets[id].period;
    if (!in_time) tracks[index].moments.push_back({0, buckets[id].period, id});
  }
  if (in_time) {
    for (const profile::Moment& moment : profile.moments())
      tracks[track_of_context[buckets[moment.bucket].context]].moments.push_back(moment);
    const auto earlier = [](const profile::Moment& a, const profile::Moment& b) { return a.time < b.time; };
    for (Track& track : tracks)
      if (!std::is_sorted(track.moments.begin(), track.moments.end(), earlier))
        std::stable_sort(track.moments.begin(), track.moments.end(), earlier);
  }
  std::stable_sort(tracks.begin(), tracks.end(), [](const Track& a, const Track& b) {
    return std::tie(a.context.event, b.period) < std::tie(b.context.event, a.period);
  });
  return tracks;
}

}  // namespace sonde::exporters
