// Puts Python's frames among the native ones. Each call of the interpreter's loop runs some frames, of which the
// outermost is marked as an entry, so the calls and those groups pair up in order.
#pragma once

#include <span>

#include "codes.h"

namespace sonde::runtimes::python {

struct NativeSide {
  std::span<const size_t> loops;  // the positions of the calls, leaf first
  size_t depth;
  bool is_whole;
  bool has_greenlets;  // under which lie calls that run none of the thread's present frames
};

// `frames` are PythonFrames, leaf first. Those beyond the end of a native stack that was cut short are kept.
void interleave(std::string_view frames, const NativeSide& native, Codes& codes, Edits& edits);

}  // namespace sonde::runtimes::python
