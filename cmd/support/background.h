// Goes on in a process of its own, and lets the command return once that has started or failed.
#pragma once

#include <sys/types.h>

#include "sonde/base/file.h"

namespace sonde::cmd {

class Background {
 public:
  // Returns in both processes. Standard error stays the caller's until started().
  static Result<Background> fork();

  bool is_caller() const { return child_ > 0; }
  pid_t child() const { return child_; }
  // In the caller: nothing once the child has started, else the status that it failed with.
  Result<std::optional<int>> wait_for_start();
  // In the child.
  Status started();

 private:
  pid_t child_ = 0;
  UniqueFd signal_;
};

}  // namespace sonde::cmd
