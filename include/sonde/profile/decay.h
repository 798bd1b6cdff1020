// A live profile, in which old samples count for less at each update and at last for nothing.
#pragma once

#include <memory>
#include <random>

#include "sonde/profile/profile.h"

namespace sonde::profile {

class DecayingProfile {
 public:
  DecayingProfile(replay::Replay& replay, const ProfileOptions& options);

  // Takes the samples until the next update.
  Profile& incoming() { return *incoming_; }
  // Replaces both profiles: what was shown keeps 7/8 of its weight, or none, and what has come in is added.
  void update(bool keep_old);
  void drop_incoming();
  const Profile& shown() const { return *shown_; }

 private:
  void fade_into(Profile& next);
  uint64_t round_at_random(double value, uint64_t unit);

  std::unique_ptr<Profile> incoming_, shown_;
  std::minstd_rand random_;
};

}  // namespace sonde::profile
