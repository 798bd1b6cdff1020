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

  for (const Bucket& bucket : profile.buckets()) {
    for (uint32_t link = lists[bucket.stack]; link != kEndOfList; link = links[link].next)
      codes[links[link].code].stack_samples += bucket.samples;
    const uint32_t code = code_of_frame[bucket.leaf];
    if (code == kNamed) continue;
    codes[code].leaf_samples += bucket.samples;
    if (!has(lists[bucket.stack], code)) codes[code].stack_samples += bucket.samples;
  }
  std::erase_if(codes, [](const replay::UnnamedCode& code) { return code.stack_samples == 0; });
  std::sort(codes.begin(), codes.end());
  return codes;
}

void add_unnamed_code_notices(const Profile& profile, std::vector<Notice>& notices) {
  uint64_t samples = 0;
  for (const Totals& totals : profile.totals()) samples += totals.samples;
  replay::add_unnamed_code(unnamed_code(profile), samples, notices);
}

}  // namespace sonde::profile
