// Rewrites the kernel's records from a machine of the other byte order into ours.
#pragma once

#include <string>

#include "sonde/perfdata/records.h"

namespace sonde::perfdata {

// Appends the record. Tracepoint payloads and stack copies keep the recorded machine's order.
void append_swapped(std::string_view record, const EventTable& events, std::string& out);

}  // namespace sonde::perfdata
