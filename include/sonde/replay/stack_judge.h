// A walk of frame pointers never says why it stopped, so its outermost frames have to. One per thread.
#pragma once

#include <span>

#include "sonde/perfdata/format.h"
#include "sonde/replay/place.h"

namespace sonde::replay {

class StackJudge {
 public:
  explicit StackJudge(bool demangle) : demangle_(demangle) {}

  // `stack` is leaf first, and its last `user_frames` are in user space.
  perfdata::StackEnd judge(std::span<const Place> stack, size_t user_frames, const perf_event_attr& attr);

 private:
  enum class Role : uint8_t { kOrdinary, kStartsThreads, kUnnamedInLibc, kUnmapped };
  static constexpr unsigned kCacheBits = 12;

  Role role_of(const Place& place);
  Role work_out_role(const Place& place) const;

  bool demangle_;
  HashCache<Role> roles_{kCacheBits};
};

}  // namespace sonde::replay
