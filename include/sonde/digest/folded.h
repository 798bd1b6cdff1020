// Folded stacks, "root;...;leaf WEIGHT": the text that the FlameGraph scripts and many profilers exchange.
#pragma once

#include "sonde/base/output.h"
#include "sonde/digest/digest.h"

namespace sonde::digest {

// Whether a file that starts with `head` is text rather than a recording.
bool looks_like_text(std::string_view head);

// Frames may end in _[k], _[i] or _[j] for kernel, inlined and JIT code. Lines that are not stacks are counted in a
// notice. Fails where no line is one.
Status add_folded(std::string_view text, const std::string& name, Digest& digest);

enum class Weight { kPeriod, kSamples };

// One event, sorted, with the thread's name as the root. A ';' in a name becomes ':'.
void write_folded(const Digest& digest, uint32_t event, Weight weight, Output& out);

}  // namespace sonde::digest
