// HotSpot 17 and 21 on x86-64, which is read from outside by the tables that it exports for debuggers.
#pragma once

#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::hotspot {

std::unique_ptr<Runtime> make_runtime(Host& host);

}  // namespace sonde::runtimes::hotspot
