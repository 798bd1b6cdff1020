#include "sonde/profile/counting.h"

#include <algorithm>

#include "profile_builder.h"

namespace sonde::profile {

Result<Profile> count_samples(replay::Recording& recording, const ProfileOptions& options, std::string name) {
  ProfileBuilder builder(options, recording.replay().options().search.demangle, PipelineSize());
  SONDE_TRY(recording.play(builder));
  Profile profile =
      std::move(builder).finish(recording.replay(), {.name = std::move(name), .files = recording.unpacked_files()});
  profile.notices() = replay::shortcomings(recording);
  add_unnamed_code_notices(profile, profile.notices());
  return profile;
}

std::vector<replay::UnnamedCode> unnamed_code(const Profile& profile) {
  constexpr uint32_t kNamed = UINT32_MAX;
  const replay::Frames& frames = profile.frames();
  const StackTable& stacks = profile.stacks();
  std::vector<replay::UnnamedCode> codes;
  std::vector<uint32_t> code_of_frame(frames.size(), kNamed);
  absl::flat_hash_map<const symbols::Object*, uint32_t> code_of_object;
  for (replay::FrameId frame = 0; frame < frames.size(); ++frame) {
    if (frames.function_of(frame).resolved()) continue;
    const auto [entry, added] = code_of_object.try_emplace(frames[frame].object, codes.size());
    if (added) codes.push_back({frames[frame].object});
    code_of_frame[frame] = entry->second;
  }

  // Each stack's unnamed objects are a list that shares its tail with its parent's, so no stack is walked whole.
  struct Link {
    uint32_t code, next;
  };
  constexpr uint32_t kEndOfList = 0;
  std::vector<Link> links(1);
  std::vector<uint32_t> lists(stacks.size(), kEndOfList);
  const auto has = [&](uint32_t list, uint32_t code) {
    while (list != kEndOfList && links[list].code != code) list = links[list].next;
    return list != kEndOfList;
  };
  for (StackId node = 1; node < stacks.size(); ++node) {
    const uint32_t code = code_of_frame[stacks.frame(node)];
    lists[node] = lists[stacks.parent(node)];
    if (code == kNamed || has(lists[node], code)) continue;
    links.push_back({code, lists[node]});
    lists[node] = links.size() - 1;
  }

  struct Weights {
    Totals leaf, stack;
  };
  absl::flat_hash_map<uint32_t, std::vector<Weights>> by_event;
  for (const Bucket& bucket : profile.buckets()) {
    const uint32_t code = code_of_frame[bucket.leaf];
    if (code == kNamed && lists[bucket.stack] == kEndOfList) continue;
    std::vector<Weights>& weights = by_event.try_emplace(profile.context_of(bucket).event, codes.size()).first->second;
    const Totals weight{bucket.period, bucket.samples};
    for (uint32_t link = lists[bucket.stack]; link != kEndOfList; link = links[link].next)
      weights[links[link].code].stack += weight;
    if (code == kNamed) continue;
    weights[code].leaf += weight;
    if (!has(lists[bucket.stack], code)) weights[code].stack += weight;
  }
  for (const auto& [event, weights] : by_event) {
    const auto whole = static_cast<double>(std::max<uint64_t>(profile.totals()[event].period, 1));
    for (size_t index = 0; index < codes.size(); ++index) {
      replay::UnnamedCode& code = codes[index];
      code.leaf_samples += weights[index].leaf.samples;
      code.stack_samples += weights[index].stack.samples;
      code.leaf_share = std::max(code.leaf_share, static_cast<double>(weights[index].leaf.period) / whole);
      code.stack_share = std::max(code.stack_share, static_cast<double>(weights[index].stack.period) / whole);
    }
  }
  std::erase_if(codes, [](const replay::UnnamedCode& code) { return code.stack_samples == 0; });
  std::sort(codes.begin(), codes.end());
  return codes;
}

void add_unnamed_code_notices(const Profile& profile, std::vector<Notice>& notices) {
  replay::add_unnamed_code(unnamed_code(profile), notices);
}

}  // namespace sonde::profile
