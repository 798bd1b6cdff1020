// The kernel's other records, as `perf script --show-*-events` words them.
#pragma once

#include <string>

#include "sonde/perfdata/records.h"

namespace sonde::script {

// The part of a line that describes the record, such as "PERF_RECORD_COMM exec: ls:7/7".
std::string describe_record(perfdata::Record record);

}  // namespace sonde::script
