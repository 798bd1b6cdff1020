// The program that traces system calls, and the table in which it counts them.
#pragma once

#include <functional>
#include <memory>

#include "sonde/bpf/call_types.h"
#include "sonde/bpf/tracer.h"

namespace sonde::bpf {

class CallTallies {
 public:
  using Visit = std::function<void(const CallTallyKey&, const CallTally&)>;

  // Visits the entries of the threads that have exited, and frees their room.
  Status take_exited(const std::function<bool(int32_t tid)>& has_exited, const Visit& visit) const;
  Status read_all(const Visit& visit) const;

 private:
  friend Program call_program(const CallSettings& settings, CallTallies& tallies);

  UniqueFd map_;  // none unless the kernel counts
};

// Its one event has a CallRecord for raw data. Loading it opens `tallies`, which must still be there by then.
Program call_program(const CallSettings& settings, CallTallies& tallies);

}  // namespace sonde::bpf
