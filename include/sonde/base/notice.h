// Something the user should know about a result that is still worth having.
#pragma once

#include <string>

namespace sonde {

struct Notice {
  std::string message;
  std::string hint;
  bool is_warning = true;       // else a note, which --quiet hides
  bool is_minor = false;        // a note that people are shown only with -v
  bool is_beyond_perf = false;  // of something on which perf is silent

  bool operator==(const Notice&) const = default;
};

}  // namespace sonde
