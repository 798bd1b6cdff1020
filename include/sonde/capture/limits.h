// What the kernel lets this process do, for choosing defaults and for explaining refusals.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::capture {

// The number in /proc/sys/kernel/NAME.
std::optional<int64_t> kernel_setting(std::string_view name);
// kernel.perf_event_paranoid, or the kernel's default where it cannot be read.
int64_t paranoid_level();
// An effective capability, as it counts for the machine: one held only inside a user namespace does not.
bool has_capability(int capability);
// True where kernel.perf_event_paranoid does not bind this process.
bool may_observe_everything();
// The bytes of ring buffer that this user may lock over all CPUs, or nothing where there is no limit.
std::optional<uint64_t> lockable_bytes();
// Lifts a soft resource limit to the hard one. False where it was there already.
bool raise_soft_limit(int resource);
// The inode of this process's PID namespace, or 0 where that is the host's.
uint32_t inner_pid_namespace();
uint64_t page_size();

}  // namespace sonde::capture
