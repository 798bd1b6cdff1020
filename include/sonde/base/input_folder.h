// A folder as an input: the recordings that `record --switch-output` has left in it.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"

namespace sonde {

// Whether it is the folder of `perf record --threads`, which is one recording.
bool is_recording_in_parts(const std::string& path);

// The path itself, unless it is a folder of recordings: then those, by name. What is passed over goes into `notices`.
Result<std::vector<std::string>> inputs_at(const std::string& path, std::vector<Notice>& notices);

}  // namespace sonde
