// CPython 3.9 to 3.13, whose frames the kernel unwinder reads. Without it, 3.12 and later list them in a perf map.
#pragma once

#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::python {

std::unique_ptr<Runtime> make_runtime(Host& host);

}  // namespace sonde::runtimes::python
