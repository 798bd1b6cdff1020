// Finds one profile's contexts, frames and stacks in another, adding only those that are asked for.
#pragma once

#include <vector>

#include "sonde/profile/profile.h"

namespace sonde::profile {

class Importer {
 public:
  // `events` has the event of `into` for each of `from`.
  Importer(Profile& into, const Profile& from, std::vector<uint32_t> events, uint32_t first_source);

  ContextId context(ContextId id);
  // The same bucket in terms of `into`, to which it is not added.
  Bucket bucket(const Bucket& bucket);

 private:
  replay::FrameId frame(replay::FrameId id, bool keep_address);
  StackId stack(StackId id);

  Profile& into_;
  const Profile& from_;
  std::vector<uint32_t> events_;
  uint32_t first_source_;
  std::vector<uint32_t> contexts_, frames_, stacks_;  // by id in `from`
  std::vector<StackId> pending_;
};

}  // namespace sonde::profile
