// The runtimes whose functions sonde cannot name. It says so where they are sampled.
#pragma once

#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::others {

std::unique_ptr<Runtime> make_runtime(Host& host);

}  // namespace sonde::runtimes::others
