// Which of the filters on threads and functions found nothing.
#pragma once

#include <vector>

#include "sonde/base/notice.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/filter.h"

namespace sonde::profile {

// Names each entry that no sample matches, and says so where none passes them all. `with_callers` lets a function or an
// object match anywhere in a stack. A profile without samples gives nothing, since it cannot tell why.
std::vector<Notice> unmatched_filters(const Profile& profile, const replay::Filter& filter, bool with_callers);

Notice no_sample_passes();

}  // namespace sonde::profile
