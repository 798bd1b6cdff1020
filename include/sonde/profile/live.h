// A live profile, in which old samples count for less at each update and at last for nothing. Each update makes a new
// profile, so the threads, stacks and objects of samples that have faded go with them.
#pragma once

#include <memory>
#include <random>

#include "sonde/profile/profile.h"
#include "sonde/replay/replay.h"

namespace sonde::profile {

// Adds 7/8 of the weight of `old` to `next`, which has the same events.
void fade_into(Profile& next, const Profile& old, std::minstd_rand& random);

class ProfileBuilder;

class DecayingProfile {
 public:
  DecayingProfile(replay::Replay& replay, const ProfileOptions& options);
  ~DecayingProfile();

  // Counts the samples of the replay whose turn has come.
  void catch_up();
  // These end an interval, and return what it had, by event.
  // What was shown keeps 7/8 of its weight, or none, and what has come in is added.
  std::vector<Totals> update(bool keep_old);
  // What was shown stays, and what has come in is dropped.
  std::vector<Totals> skip_interval();

  const Profile& shown() const { return shown_; }

 private:
  Profile take_incoming();

  replay::Replay& replay_;
  const ProfileOptions options_;
  std::unique_ptr<ProfileBuilder> incoming_;
  Profile shown_;
  std::minstd_rand random_;
};

}  // namespace sonde::profile
