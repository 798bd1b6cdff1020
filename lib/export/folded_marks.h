// The endings that give a folded frame's kind. The first three are the FlameGraph scripts', and the last is
// async-profiler's.
#pragma once

#include <string_view>

#include "sonde/flamegraph/label.h"

namespace sonde::exporters {

struct FoldedMark {
  std::string_view text;
  replay::FrameKind kind;
};

constexpr FoldedMark kFoldedMarks[] = {{"_[k]", replay::FrameKind::kKernel},
                                       {"_[i]", replay::FrameKind::kInlined},
                                       {"_[j]", replay::FrameKind::kJit},
                                       {"_[0]", replay::FrameKind::kInterpreted}};

}  // namespace sonde::exporters
