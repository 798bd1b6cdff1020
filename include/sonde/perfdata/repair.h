// Rewrites what can be read of a recording as a whole, ordinary file, in the form that perf 6.1 takes.
#pragma once

#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/reader.h"

namespace sonde::perfdata {

// Returns the number of samples written. The caller commits the file.
Result<uint64_t> rewrite_recording(Reader& reader, const ReplacedFile& file);

}  // namespace sonde::perfdata
