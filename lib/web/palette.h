// The hue tells the kind of code, and the name picks a shade, so a function looks the same in every graph.
#pragma once

#include <string>

#include "sonde/digest/flame_tree.h"

namespace sonde::web {

// "#rrggbb", light enough for dark text.
std::string frame_colour(const digest::Label& label);
std::string kind_colour(digest::CodeKind kind);

}  // namespace sonde::web
