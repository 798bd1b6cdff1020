// The command being measured: forked at once, but held before exec until everything that watches it is ready.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

// The program that a shell would run for this name.
Result<std::string> find_program(const std::string& name);

class Workload {
 public:
  // How long a command has to end, once asked, before it is killed.
  static constexpr uint64_t kGraceNanos = 10'000'000'000;

  // The command is looked up first, so a missing one fails before anything is touched, and the child's first system
  // call after release is its only execve. `prepare` runs in the child before it waits.
  static Result<Workload> spawn(const std::vector<std::string>& arguments, const std::function<void()>& prepare = {});
  Workload(Workload&& other) noexcept;
  // Ends a child that is still there.
  ~Workload();

  pid_t pid() const { return pid_; }
  // Lets it exec. Fails, with the shell's exit status 126 or 127, where it could not.
  Status start();

  // Exit statuses are the shell's: 128 + N after signal N. To poll for the exit, watch SIGCHLD.
  std::optional<int> try_wait();
  int wait();
  // Does nothing once it has been waited for, as its id may then be another's.
  void send(int signal) const;
  // Sends `signal`, and SIGKILL if it is still there after the grace period.
  int stop(int signal);
  // Valid once it has been waited for.
  const rusage& usage() const { return usage_; }
  int fatal_signal() const { return fatal_signal_; }  // 0 where it exited

 private:
  Workload() = default;
  std::optional<int> reap(int flags);

  std::string name_;
  pid_t pid_ = -1;
  UniqueFd release_;     // a byte written here lets it exec
  UniqueFd exec_error_;  // brings errno where exec failed
  std::optional<int> status_;
  int fatal_signal_ = 0;
  rusage usage_{};
};

}  // namespace sonde
