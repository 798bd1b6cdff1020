// Loaders that want huge pages put other memory in the place of a file's code, with the same bytes.
#pragma once

#include <optional>

#include "sonde/perfdata/records.h"

namespace sonde::capture {

// `head` maps the start of a file in the running process `pid`, and `map` lies above it. Where `map` has the addresses
// of that file's code, gives the mapping that it replaced.
std::optional<perfdata::MapRecord> replaced_text(int pid, const perfdata::MapRecord& head,
                                                 const perfdata::MapRecord& map);

}  // namespace sonde::capture
