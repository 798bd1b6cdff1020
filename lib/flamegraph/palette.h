// The hue tells the kind of code, and the name picks a shade, so a function looks the same in every graph.
#pragma once

#include <cstdint>
#include <string>

#include "sonde/flamegraph/label.h"

namespace sonde::flamegraph {

std::string kind_colour(CodeKind kind);
std::string waiting_colour();
// Red for a rise and blue for a fall, the stronger the larger it is.
std::string change_colour(uint64_t before, uint64_t after);

}  // namespace sonde::flamegraph
