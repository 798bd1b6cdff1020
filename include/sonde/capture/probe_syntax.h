// As much of the syntax of probes as it takes to tell them from other events, and to see where one ends.
#pragma once

#include <string_view>

namespace sonde::capture {

// Whether it starts with "uprobe:", "uretprobe:", "kprobe:", "kretprobe:" or "usdt:".
bool is_probe_event(std::string_view text);
// The first of `letters` that is not escaped, nor part of a C++ name: its "::", its operator or what is in its
// brackets. The size of the text where there is none.
size_t find_outside_names(std::string_view text, std::string_view letters);

}  // namespace sonde::capture
