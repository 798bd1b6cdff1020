// Chooses, by their names, the files to read.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/clock_time.h"

namespace sonde::agent {

struct ChosenFiles {
  struct File {
    std::string path;
    bool was_named = false;  // by the user, and not found in a folder
  };

  std::vector<File> files;            // each once
  uint64_t missing = 0;               // between those, by their numbers
  ClockRange present{UINT64_MAX, 0};  // of all that the folders have, chosen or not
};

Result<ChosenFiles> choose_files(const std::vector<std::string>& paths, const ClockRange& range);

}  // namespace sonde::agent
