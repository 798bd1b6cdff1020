// Finds tracepoints by name in a tracefs tree.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/event.h"

namespace sonde::capture {

// The folder that holds a folder for each subsystem.
Result<std::string> tracepoint_folder(const EventSources& sources);
// "system:name" for each match of the two patterns.
Result<std::vector<std::string>> match_tracepoints(const std::string& folder, std::string_view system,
                                                   std::string_view name);
Result<std::vector<Event>> find_tracepoints(const EventSources& sources, std::string_view system,
                                            std::string_view name);

}  // namespace sonde::capture
