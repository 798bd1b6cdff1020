// Where to push, and as whom.
#pragma once

#include <string>

#include "sonde/base/result.h"

namespace sonde::agent {

struct PushOptions {
  // Whether they go together, and the files can be read.
  Status check() const;
  // The token or the password. It is read for each request, so that it can be replaced while the agent runs.
  Result<std::string> read_secret() const;

  std::string url;  // from ingest_url(); empty for no pushing
  std::string token_file, user, password_file, tenant, ca_file;
};

}  // namespace sonde::agent
