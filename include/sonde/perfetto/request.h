// From what perfetto's command line says to the config that it means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sonde/perfetto/config.h"

namespace sonde::perfetto {

struct Request {
  std::string config_path;  // "-" is standard input; empty for none
  bool is_text = false;
  std::vector<std::string> events;  // or atrace categories
  bool has_command = false;
  // These override the config's.
  std::optional<uint64_t> duration_nanos, buffer_size, file_size;
};

Result<Config> config_for(const Request& request);

}  // namespace sonde::perfetto
