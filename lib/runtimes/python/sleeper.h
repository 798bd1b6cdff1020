// The frames of a thread that was asleep before the recording began, so that no sample of the kernel's has them.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "codes.h"

namespace sonde::runtimes::python {

struct Sleeper {
  int32_t pid;
  uint64_t stack_pointer;
  uint64_t runtime;  // the address of _PyRuntime
};

// Whether a word near the top of a stack passes the test. A thread with no address of the interpreter's loop there must
// not be asked for its frames, as it would get a neighbour's.
bool has_on_stack(const Memory& memory, uint64_t stack_pointer, absl::FunctionRef<bool(uint64_t)> is_wanted);

// As PythonFrames, whose code it describes to `codes`. Empty where they cannot be read.
std::string read_sleeping_thread(const Memory& memory, const PythonLayout& layout, const Sleeper& sleeper,
                                 Codes& codes);

}  // namespace sonde::runtimes::python
