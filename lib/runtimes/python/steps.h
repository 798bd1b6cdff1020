// The kernel unwinder's steps, on a Memory.
#pragma once

#include "../memory.h"
#include "sonde/bpf/python_walk.h"

static inline int read_python(const PythonWalk* walk, void* to, __u32 size, __u64 from) {
  return static_cast<const sonde::runtimes::Memory*>(walk->memory)->read(from, to, size) ? 0 : -1;
}
