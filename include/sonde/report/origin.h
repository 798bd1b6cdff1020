// What a report says of its inputs, apart from their samples.
#pragma once

#include <string>
#include <vector>

#include "sonde/perfdata/metadata.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/recording.h"

namespace sonde::report {

// What perf's defaults depend on.
struct SampleTraits {
  bool has_stacks = false;
  bool only_tracepoints = true;
  bool has_branches = false;

  static SampleTraits of(replay::Replay& replay);
  // Adds another input's.
  SampleTraits& operator+=(const SampleTraits& more);
};

struct Origin {
  perfdata::Metadata metadata;  // the first input's, and only what describes its machine and its command
  std::string headers;          // the text of --header for each input, where that is wanted
  std::string description;      // for the browser
  std::string thread_counts;    // the table of `record -s`
  replay::Losses losses;
  size_t inputs = 0;

  // Once it has been played.
  void add_recording(replay::Recording& recording, bool with_header, bool with_topology = false);
  // `comments` are the lines of `perf script --header`.
  void add_text(const std::vector<std::string_view>& comments, uint64_t lost);
  // pprof profiles, which have been read as one source. `recorder` is the version of the agent, if it wrote them.
  void add_profiles(const profile::Source& source, const std::string& recorder, const replay::Losses& lost);
};

}  // namespace sonde::report
