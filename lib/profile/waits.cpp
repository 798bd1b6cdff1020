#include "sonde/profile/waits.h"

#include <algorithm>
#include <optional>

namespace sonde::profile {
namespace {

bool is_wait_mark(std::string_view name) { return name == "[sleeping]" || name == "[waiting for a CPU]"; }

// Such as __schedule, io_schedule_timeout and perf_trace_sched_switch.
bool is_of_scheduler(std::string_view name) {
  constexpr std::string_view kParts[] = {"schedule", "cond_resched", "sched_switch", "finish_task_switch"};
  return std::ranges::any_of(kParts, [name](std::string_view part) { return name.find(part) != name.npos; });
}

// On the wall clock only the mark tells a wait from time on a CPU. Text has no marks, but names its event.
bool is_wait(const Profile& profile, const Bucket& bucket) {
  const Event& event = profile.events()[profile.context_of(bucket).event];
  if (!event.has_intervals() || bucket.stack == kEmptyStack) return false;
  if (event.unit == Event::Unit::kOffCpuNanos) return true;
  return is_wait_mark(profile.frames().function_of(profile.stacks().frame(bucket.stack)).name);
}

replay::FrameId waiter_of(const Profile& profile, const Bucket& bucket) {
  std::optional<replay::FrameId> in_kernel;
  for (StackId stack = bucket.stack; stack != kEmptyStack; stack = profile.stacks().parent(stack)) {
    const replay::FrameId frame = profile.stacks().frame(stack);
    const replay::Function& function = profile.frames().function_of(frame);
    if (function.inlined() || is_wait_mark(function.name)) continue;
    if (!profile.frames()[frame].kernel) return frame;
    if (!in_kernel && !is_of_scheduler(function.name)) in_kernel = frame;
  }
  return in_kernel.value_or(bucket.leaf);
}

}  // namespace

void charge_waits_to_waiters(Profile& profile) {
  if (std::ranges::none_of(profile.events(), &Event::has_intervals)) return;
  std::vector<Bucket> buckets = profile.buckets();
  for (Bucket& bucket : buckets)
    if (is_wait(profile, bucket)) bucket.leaf = waiter_of(profile, bucket);
  profile.set_buckets(std::move(buckets), profile.moments());
}

}  // namespace sonde::profile
