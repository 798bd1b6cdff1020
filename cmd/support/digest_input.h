// Reads recordings and folded text into one digest, for the commands that draw, compare and convert.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/digest/digest.h"
#include "support/input.h"

namespace sonde::cmd {

struct DigestInput {
  // A repeatable -i, and the options for symbols, filters and --wall.
  void declare(OptionTable& options);
  // Those of -i, or else the usual default.
  std::vector<std::string> chosen_paths() const;
  // Prints what is missing from each file, and keeps that in the digest too. Fails where there are no samples.
  Result<digest::Digest> load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                              const Console& console, bool accept_folded = true) const;

  InputOptions options;
  std::vector<std::string> paths;
};

// Fails where `path` cannot be made, or would replace an input or any recording. Call it before the work.
Status check_result_path(const std::string& path, const std::vector<std::string>& inputs);
// "-" is standard output.
Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write);

}  // namespace sonde::cmd
