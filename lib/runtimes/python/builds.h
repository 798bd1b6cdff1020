// Telling a build of CPython by its file, and where it keeps what we read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../files.h"
#include "steps.h"

namespace sonde::runtimes::python {

struct Build {
  // None for a file that holds no interpreter.
  static std::optional<Build> of(const symbols::Object& file);
  // Whether this address of the file is in the interpreter's loop.
  bool is_in_loop(uint64_t address) const;

  std::string name;  // "Python 3.11"
  unsigned minor_version = 0;
  std::optional<PythonLayout> layout;  // none for a build that cannot be read
  Anchor loop;
  std::vector<std::pair<uint64_t, uint64_t>> loop_parts;  // its seldom run code, which compilers move elsewhere
  uint64_t runtime = 0;                                   // the address of _PyRuntime
};

// For 64-bit builds with the GIL. None for a version that we do not know.
std::optional<PythonLayout> layout_of(unsigned minor_version);

}  // namespace sonde::runtimes::python
