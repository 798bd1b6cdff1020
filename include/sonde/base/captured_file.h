// Tells a file that cannot be made again from one that can.
#pragma once

#include <string>
#include <string_view>

namespace sonde {

// Whether a file that starts with `head` is a recording, a bundle or a trace, compressed or not. In doubt it is.
bool is_capture(std::string_view head);
// The same for a regular file. One that cannot be read may be.
bool holds_capture(const std::string& path);

}  // namespace sonde
