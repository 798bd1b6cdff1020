// What the name of an output says that it should hold.
#pragma once

#include <string_view>

#include "sonde/base/result.h"

namespace sonde {

// Fails where the path ends in the extension of a well-known format, and `fitting`, such as ".json .gz", lacks that
// extension. `what` is what would be written: "an HTML page". Any other name will do.
Status check_extension(std::string_view path, std::string_view what, std::string_view fitting);

}  // namespace sonde
