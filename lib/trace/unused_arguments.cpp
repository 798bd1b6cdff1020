#include "unused_arguments.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>

namespace sonde::trace {
namespace {

ArgumentSet arguments_at(std::initializer_list<size_t> places) {
  ArgumentSet set;
  for (const size_t place : places) set.set(place);
  return set;
}

ArgumentSet unused_by_futex(const CallRecord& call) {
  enum : size_t { kOperation = 1, kValue, kTime, kSecondAddress, kThirdValue };
  switch (static_cast<int>(call.values[kOperation]) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return arguments_at({kSecondAddress, kThirdValue});
    case FUTEX_WAKE:
      return arguments_at({kTime, kSecondAddress, kThirdValue});
    case FUTEX_WAIT_BITSET:
      return arguments_at({kSecondAddress});
    case FUTEX_WAKE_BITSET:
      return arguments_at({kTime, kSecondAddress});
    case FUTEX_REQUEUE:
    case FUTEX_WAIT_REQUEUE_PI:
      return arguments_at({kThirdValue});
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
      return arguments_at({kValue, kSecondAddress, kThirdValue});
    case FUTEX_UNLOCK_PI:
    case FUTEX_TRYLOCK_PI:
      return arguments_at({kValue, kTime, kSecondAddress, kThirdValue});
    default:
      return {};
  }
}

ArgumentSet unused_by_fcntl(const CallRecord& call) {
  enum : size_t { kCommand = 1, kArgument };
  for (const int query : {F_GETFD, F_GETFL, F_GETOWN, F_GETSIG, F_GETLEASE, F_GETPIPE_SZ, F_GET_SEALS})
    if (static_cast<int>(call.values[kCommand]) == query) return arguments_at({kArgument});
  return {};
}

// The mode follows the flags.
template <size_t Flags>
ArgumentSet unused_by_open(const CallRecord& call) {
  const uint64_t flags = call.values[Flags];
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? ArgumentSet() : arguments_at({Flags + 1});
}

ArgumentSet unused_by_mremap(const CallRecord& call) {
  enum : size_t { kFlags = 3, kNewAddress };
  return call.values[kFlags] & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? ArgumentSet() : arguments_at({kNewAddress});
}

}  // namespace

UnusedArguments unused_arguments_of(std::string_view call) {
  if (call == "futex" || call == "futex_time64") return unused_by_futex;
  if (call == "fcntl" || call == "fcntl64") return unused_by_fcntl;
  if (call == "open") return unused_by_open<1>;
  if (call == "openat") return unused_by_open<2>;
  return call == "mremap" ? unused_by_mremap : nullptr;
}

}  // namespace sonde::trace
