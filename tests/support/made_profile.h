// Profiles made by hand, for the tests of their views.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/text.h"
#include "sonde/profile/profile.h"

namespace sonde::testing {

struct MadeStack {
  std::string stack;  // "main;work;k:schedule", where k: marks the kernel and i: an inlined call
  uint64_t samples = 1;
  std::string comm = "app";
  int32_t tid = 7;
  uint32_t event = 0;
};

constexpr uint64_t kMadePeriod = 1'000'000;

// One source, with the events cpu-clock and, if it has samples, faults. With a timeline, samples come a period apart.
inline profile::Profile made_profile(const std::vector<MadeStack>& stacks, const std::string& name = "made",
                                     const profile::ProfileOptions& options = {}) {
  profile::Profile made(options);
  made.add_event({"cpu-clock", profile::Event::Unit::kCpuNanos});
  std::vector<profile::Bucket> buckets;
  std::vector<profile::Moment> moments;
  for (const MadeStack& each : stacks) {
    if (each.event == made.events().size()) made.add_event({"faults"});
    profile::StackId stack = profile::kEmptyStack;
    for (std::string_view frame : split(each.stack, ';')) {
      replay::FrameKind kind = replay::FrameKind::kNative;
      if (frame.starts_with("k:")) kind = replay::FrameKind::kKernel;
      if (frame.starts_with("i:")) kind = replay::FrameKind::kInlined;
      if (kind != replay::FrameKind::kNative) frame.remove_prefix(2);
      stack = made.stacks().child(stack, made.frames().intern_name(frame, kind));
    }
    const profile::ContextId context =
        made.intern_context({.event = each.event, .pid = 7, .tid = each.tid, .comm = made.intern_text(each.comm)});
    for (uint64_t sample = 0; options.timeline && sample < each.samples; ++sample)
      moments.push_back({moments.size() * kMadePeriod, kMadePeriod, static_cast<uint32_t>(buckets.size())});
    buckets.push_back({context, made.stacks().frame(stack), options.stacks ? stack : profile::kEmptyStack,
                       each.samples * kMadePeriod, each.samples});
  }
  made.add_source({.name = name, .duration_nanos = moments.size() * kMadePeriod});
  made.set_buckets(std::move(buckets), std::move(moments));
  return made;
}

}  // namespace sonde::testing
