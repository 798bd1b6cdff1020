// From a frame's position to its line, by the table of its code object. Versions have three forms of that.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::runtimes::python {

// `position` is as the frame has it: in bytes, but for 3.10 in instructions. An instruction with no line of its own
// gets the one before it.
uint32_t line_at(unsigned minor_version, std::string_view table, uint32_t first_line, int32_t position);

}  // namespace sonde::runtimes::python
