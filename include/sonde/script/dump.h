// Each of the kernel's records as bytes, and then field by field: perf's -D.
#pragma once

#include <map>

#include "sonde/base/output.h"
#include "sonde/replay/recording.h"

namespace sonde::script {

using SampleCounts = std::map<uint32_t, uint64_t>;  // by event

// In time order, with each sample's thread and object.
Result<SampleCounts> dump_records(replay::Recording& recording, std::string_view file, Output& out);
// In the order of the file, and so without those.
Result<SampleCounts> dump_unsorted_records(replay::Recording& recording, std::string_view file, Output& out);

}  // namespace sonde::script
