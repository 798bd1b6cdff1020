// Which functions belong to a lock itself, and not to whoever takes it.
#pragma once

#include "sonde/replay/frames.h"

namespace sonde::lock {

bool is_in_c_library(const replay::Function& function);
bool is_locking(const replay::Frames& frames, replay::FrameId frame);

}  // namespace sonde::lock
