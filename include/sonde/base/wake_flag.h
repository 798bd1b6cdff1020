// A flag that one thread raises and another can sleep on, beside its other descriptors.
#pragma once

#include <cstdint>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

class WakeFlag {
 public:
  static Result<WakeFlag> create();

  // Readable while it is raised.
  int fd() const { return fd_.get(); }
  void raise();
  void lower();
  bool is_raised() const;

 private:
  explicit WakeFlag(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

// Until one is readable or the time is up. It is for threads beside the one that has the RunLoop.
Status sleep_on(const std::vector<int>& descriptors, uint64_t timeout_nanos);

}  // namespace sonde
