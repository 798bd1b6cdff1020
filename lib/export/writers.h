// One writer for each format. Every bucket must have a stack. `producer` is "sonde 1.0".
#pragma once

#include <string_view>

#include "sonde/base/output.h"
#include "sonde/profile/profile.h"

namespace sonde::exporters {

// A perftools.profiles.Profile message, not yet compressed.
void write_pprof(const profile::Profile& profile, std::string_view producer, Output& out);

// Past this many samples, a speedscope file is merged by stack and loses the order in time: each sample spells out
// its whole stack, and the viewer cannot read a file of several hundred megabytes.
constexpr size_t kMostSpeedscopeMoments = 200'000;
void write_speedscope(const profile::Profile& profile, std::string_view producer, Output& out);

// The Firefox Profiler's processed format.
void write_firefox(const profile::Profile& profile, std::string_view producer, Output& out);

}  // namespace sonde::exporters
