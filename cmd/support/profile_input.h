// The inputs and the output of the commands that draw, compare and convert.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/profile/profile.h"
#include "support/input.h"

namespace sonde::cmd {

struct ProfileInput {
  // A repeatable -i, and the options for symbols, filters and --wall.
  void declare(OptionTable& table);
  // Merges the files, a source each. Prints what is missing from them, and keeps that in the profile too. Fails where
  // there are no samples.
  Result<profile::Profile> load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                                const Console& console) const;

  struct Runs {
    profile::Profile profile;
    std::vector<bool> has_stacks;  // by source: whether they were recorded, kept or not
  };
  // The same, with each run as one source, be it a file or a folder. The first `old_runs` have `old_selection`.
  Result<Runs> load_runs(const std::vector<std::string>& runs, size_t old_runs, const agent::Selection& old_selection,
                         const profile::ProfileOptions& keep, const Console& console) const;

  InputOptions options;
  std::vector<std::string> events;  // of -e
  bool compares = false;            // see ProfileLoader
};

// Fails where `path` cannot be made, or would replace an input or any recording. Call it before the work.
Status check_result_path(const std::string& path, const std::vector<std::string>& inputs);
// "-" is standard output.
Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write);

}  // namespace sonde::cmd
