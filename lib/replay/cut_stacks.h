// Words for the stacks that do not reach their root.
#pragma once

#include <vector>

#include "sonde/base/json.h"
#include "sonde/base/notice.h"
#include "sonde/perfdata/metadata.h"
#include "sonde/replay/options.h"

namespace sonde::replay {

// One for each cause, with its share by weight in the event where that is largest.
void add_cut_stacks(const Losses& losses, const perfdata::Metadata& metadata, std::vector<Notice>& notices);
// A field "stacks" of an open object, with counts.
void write_stack_ends_json(const Losses& losses, JsonWriter& json);

}  // namespace sonde::replay
