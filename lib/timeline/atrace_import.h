// What `atrace -z` writes: a line "TRACE:", and then ftrace's text as a zlib stream.
#pragma once

#include <string_view>

#include "sonde/base/result.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

bool is_packed_atrace(std::string_view head);
Status import_packed_atrace(std::string_view bytes, std::string_view name, Trace& trace);

}  // namespace sonde::timeline
