// The agent's folders, and pprof files, as one profile.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/clock_time.h"
#include "sonde/import/pprof_profile.h"

namespace sonde::agent {

// Which of their samples are wanted.
struct Selection {
  bool selects_any() const { return !since.empty() || !until.empty() || !labels.empty(); }

  std::string since, until;            // see parse_clock_range()
  std::vector<profile::Label> labels;  // the values are patterns
};

// Whether an agent has written to this very folder. It looks only at names.
bool is_agent_folder(const std::string& path);
// The same of a folder a few levels down, as where those of many hosts have been gathered.
bool holds_agent_folders(const std::string& path);
bool is_pprof_file(const std::string& path);

// Each path is such a folder or file. Of a folder's files it opens only those whose time overlaps the range.
Result<importers::PprofProfile> read_profiles(const std::vector<std::string>& paths, const Selection& selection,
                                              const profile::ProfileOptions& keep,
                                              const replay::ReplayOptions& options);

}  // namespace sonde::agent
