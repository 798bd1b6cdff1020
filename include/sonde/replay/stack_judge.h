// Settles why a stack ends where it does. A walk of frame pointers never says, so its outermost frames have to, and
// only the kernel's frames show an exec. One per thread.
#pragma once

#include <span>

#include "sonde/perfdata/format.h"
#include "sonde/replay/place.h"

namespace sonde::replay {

class StackJudge {
 public:
  explicit StackJudge(bool demangle) : demangle_(demangle) {}

  // `stack` is leaf first, and its last `user_frames` are in user space. `recorded` is the unwinder's word.
  perfdata::StackEnd judge(std::span<const Place> stack, size_t user_frames, const perf_event_attr& attr,
                           perfdata::StackEnd recorded, bool is_first_thread);

 private:
  enum class Role : uint8_t { kOrdinary, kStartsThreads, kUnnamed, kUnnamedInLibc, kUnmapped, kExecutes };
  static constexpr unsigned kCacheBits = 12;

  bool reaches_start(std::span<const Place> user, bool needs_main);
  Role role_of(const Place& place);
  Role work_out_role(const Place& place) const;

  bool demangle_;
  HashCache<Role> roles_{kCacheBits};
};

}  // namespace sonde::replay
