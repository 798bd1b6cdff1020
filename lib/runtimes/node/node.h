// Node.js, which lists its functions in a perf map when it is asked to.
#pragma once

#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::node {

std::unique_ptr<Runtime> make_runtime(Host& host);

}  // namespace sonde::runtimes::node
