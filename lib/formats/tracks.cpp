#include "tracks.h"

#include <algorithm>

namespace sonde::formats {

std::vector<Track> make_tracks(const digest::Digest& digest, bool in_time) {
  std::vector<Track> tracks;
  std::vector<uint32_t> track_of_entry;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> ids;
  for (const digest::Entry& entry : digest.entries) {
    const auto [place, added] = ids.try_emplace(std::pair(entry.event, entry.thread), tracks.size());
    if (added) {
      const digest::Thread& thread = digest.threads[entry.thread];
      std::string name = thread.title();
      if (digest.events.size() > 1) name += fmt::format(" ({})", digest.events[entry.event].name);
      if (digest.sources.size() > 1) name += " in " + digest.sources[thread.source].name;
      tracks.push_back({std::move(name), entry.event, entry.thread});
    }
    Track& track = tracks[place->second];
    track.period += entry.period;
    if (!in_time) track.moments.push_back({0, entry.period, static_cast<uint32_t>(track_of_entry.size())});
    track_of_entry.push_back(place->second);
  }
  if (in_time) {
    for (const digest::Moment& moment : digest.moments) tracks[track_of_entry[moment.entry]].moments.push_back(moment);
    const auto earlier = [](const digest::Moment& a, const digest::Moment& b) { return a.time < b.time; };
    for (Track& track : tracks)
      if (!std::is_sorted(track.moments.begin(), track.moments.end(), earlier))
        std::stable_sort(track.moments.begin(), track.moments.end(), earlier);
  }
  std::stable_sort(tracks.begin(), tracks.end(), [](const Track& a, const Track& b) {
    return std::tie(a.event, b.period) < std::tie(b.event, a.period);
  });
  return tracks;
}

}  // namespace sonde::formats
