// --time for a recording, whose length the text may refer to.
#pragma once

#include "sonde/perfdata/metadata.h"
#include "sonde/replay/filter.h"

namespace sonde::replay {

// Empty for empty text.
Result<std::vector<TimeRange>> time_ranges_in(const perfdata::Metadata& metadata, std::string_view text);

}  // namespace sonde::replay
