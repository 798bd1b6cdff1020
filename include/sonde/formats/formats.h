// Profiles in the formats of other viewers and stores.
#pragma once

#include <string>

#include "sonde/base/output.h"
#include "sonde/digest/digest.h"

namespace sonde::formats {

// A perftools.profiles.Profile message, not yet compressed. `producer` is "sonde 1.0".
void write_pprof(const digest::Digest& digest, std::string_view producer, Output& out);

// Past this many samples, a speedscope file is merged by stack and loses the order in time: each sample spells out
// its whole stack, and the viewer cannot read a file of several hundred megabytes.
constexpr size_t kMostSpeedscopeMoments = 200'000;
void write_speedscope(const digest::Digest& digest, std::string_view producer, Output& out);

// The Firefox Profiler's processed format.
void write_firefox(const digest::Digest& digest, std::string_view producer, Output& out);

Status write_gzip(std::string_view bytes, Output& out);

}  // namespace sonde::formats
