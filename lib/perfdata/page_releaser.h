// Keeps the resident part of a mapped file small while it is read from start to end.
#pragma once

#include <cstdint>

#include "sonde/base/file.h"

namespace sonde::perfdata {

class PageReleaser {
 public:
  // Reading has reached `position`, and nothing before `oldest_unused` (which may be null) is still to be handed out.
  void release(const Mapping& mapping, const char* oldest_unused, const char* position);

 private:
  uint64_t released_ = 0;
  uint64_t previous_oldest_ = 0;
};

}  // namespace sonde::perfdata
