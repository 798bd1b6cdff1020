// The frames of a thread that was asleep before the recording began, so that no sample of the kernel's has them.
#pragma once

#include <string>

#include "codes.h"

namespace sonde::runtimes::python {

struct Sleeper {
  int32_t pid;
  uint64_t stack_pointer;
  uint64_t runtime;  // the address of _PyRuntime
};

// As PythonFrames, whose code it describes to `codes`. Empty where they cannot be read.
std::string read_sleeping_thread(const Memory& memory, const PythonLayout& layout, const Sleeper& sleeper,
                                 Codes& codes);

}  // namespace sonde::runtimes::python
