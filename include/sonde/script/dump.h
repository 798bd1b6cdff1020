// Each of the kernel's records as bytes, and then field by field: perf's -D.
#pragma once

#include "sonde/base/output.h"
#include "sonde/replay/recording.h"

namespace sonde::script {

// In time order, with each sample's thread and object.
Status dump_records(replay::Recording& recording, std::string_view file, Output& out);
// In the order of the file, and so without those.
Status dump_unsorted_records(replay::Recording& recording, std::string_view file, Output& out);

}  // namespace sonde::script
