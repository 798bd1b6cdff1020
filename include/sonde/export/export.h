// Profiles in the formats of other viewers and stores. `export` is a keyword, hence the namespace's name.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/output.h"
#include "sonde/base/result.h"
#include "sonde/export/folded.h"
#include "sonde/profile/profile.h"

namespace sonde::exporters {

enum class Format { kFolded, kPprof, kSpeedscope, kFirefox };

struct ExportOptions {
  Format format = Format::kFolded;
  Weight weight = Weight::kPeriod;  // of folded text
  bool marks_kinds = false;         // likewise
  bool gzip = false;                // pprof always is
  std::string producer;             // "sonde 1.0"
};

// What a profile must keep for the format.
profile::ProfileOptions keep_for(Format format);
// Whether the format has a place for inlined calls that its viewers can fold away.
constexpr bool prefers_inlined(Format format) { return format == Format::kPprof; }

// What the format cannot hold of this profile. Fails where that is everything.
Result<std::vector<Notice>> check_limits(const profile::Profile& profile, const ExportOptions& options);
// The profile must have an event.
Status write_profile(profile::Profile profile, const ExportOptions& options, Output& out);

}  // namespace sonde::exporters
