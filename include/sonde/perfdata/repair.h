// Rewrites what can be read of a recording as a whole, ordinary file, in the form that perf 6.1 takes.
#pragma once

#include "sonde/perfdata/reader.h"

namespace sonde::perfdata {

// Returns the number of samples written. `path` is created with mode 0600; "-" is standard output, in pipe mode.
Result<uint64_t> rewrite_recording(Reader& reader, const std::string& path);

}  // namespace sonde::perfdata
