// Opens an event with as much of what was asked for as the kernel takes.
#pragma once

#include <functional>

#include "sonde/base/file.h"
#include "sonde/capture/event.h"

namespace sonde::capture {

// The kernel says only that it refuses, and not what. So this gives up all that we can do without, and then takes back
// each part that turns out to be allowed, the most valuable first. `event.attr` is left as it was opened. On failure it
// is unchanged, and errno says why the least was refused.
UniqueFd open_what_is_allowed(Event& event, const std::function<UniqueFd(const perf_event_attr&)>& open);

}  // namespace sonde::capture
