#include "sonde/base/wake_flag.h"

#include <sys/eventfd.h>

#include "poll_for.h"

namespace sonde {

Result<WakeFlag> WakeFlag::create() {
  UniqueFd fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!fd) return system_error(errno, "cannot make a descriptor to wake a thread");
  return WakeFlag(std::move(fd));
}

// It fails only where the count is at its limit, and so raised already.
void WakeFlag::raise() { ::eventfd_write(fd_.get(), 1); }

// It fails only where the count is 0 already.
void WakeFlag::lower() {
  eventfd_t count = 0;
  ::eventfd_read(fd_.get(), &count);
}

bool WakeFlag::is_raised() const {
  pollfd watched{fd_.get(), POLLIN, 0};
  return ::poll(&watched, 1, 0) > 0;
}

Status sleep_on(const std::vector<int>& descriptors, uint64_t timeout_nanos) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int fd : descriptors) watched.push_back({fd, POLLIN, 0});
  SONDE_TRY(poll_for(watched, timeout_nanos));
  return {};
}

}  // namespace sonde
