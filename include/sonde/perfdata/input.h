// SHIM: include sonde/base/input.h, and sonde/base/compression.h for check_expansion.
#pragma once

#include "sonde/base/compression.h"
#include "sonde/base/input.h"

namespace sonde::perfdata {
using sonde::Input;
using sonde::open_input;
}  // namespace sonde::perfdata
