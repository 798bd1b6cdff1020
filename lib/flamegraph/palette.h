// The hue tells the kind of code, and the name picks a shade, so a function looks the same in every graph.
#pragma once

#include <string>

#include "sonde/flamegraph/label.h"

namespace sonde::flamegraph {

// "#rrggbb", light enough for dark text.
std::string frame_colour(const Label& label);
std::string kind_colour(CodeKind kind);

}  // namespace sonde::flamegraph
