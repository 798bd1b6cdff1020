// The CPU vendors' own event names, from libpfm4. Its tables are large, so it is loaded only when one is wanted.
#pragma once

#include <optional>
#include <vector>

#include "sonde/capture/event.h"

namespace sonde::capture {

// "[pmu::]event[:umask]...". Nothing where libpfm4 is absent or does not know the name.
std::optional<Event> find_vendor_event(std::string_view name);
Result<std::vector<EventListing>> list_vendor_events();

}  // namespace sonde::capture
