// From a recording to its profile.
#pragma once

#include <vector>

#include "sonde/profile/profile.h"
#include "sonde/replay/recording.h"
#include "sonde/replay/shortcomings.h"

namespace sonde::profile {

// Replays all of it, on every core. The profile is the same for any number of them, down to its ids.
// `name` is that of its Source.
Result<Profile> count_samples(replay::Recording& recording, const ProfileOptions& options, std::string name = "");

// Largest first.
std::vector<replay::UnnamedCode> unnamed_code(const Profile& profile);
// Says what unnamed_code() finds.
void add_unnamed_code_notices(const Profile& profile, std::vector<Notice>& notices);

}  // namespace sonde::profile
