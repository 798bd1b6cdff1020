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
  // Those of -i, or else the usual default.
  std::vector<std::string> chosen_paths() const;
  // Merges the files, a source each. Prints what is missing from them, and keeps that in the profile too. Fails where
  // there are no samples.
  Result<profile::Profile> load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                                const Console& console) const;

  InputOptions options;
  std::vector<std::string> paths;
  bool accepts_folded = true;
};

// Fails where `path` cannot be made, or would replace an input or any recording. Call it before the work.
Status check_result_path(const std::string& path, const std::vector<std::string>& inputs);
// "-" is standard output.
Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write);

}  // namespace sonde::cmd
