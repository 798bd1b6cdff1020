// Turns the locations of one pprof message after another into a profile's frames. Frames are known by their names and
// objects' paths, so those of many hosts and builds are one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <vector>

#include "named_object.h"
#include "sonde/export/pprof.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/options.h"

namespace sonde::importers {

class PprofFrames {
 public:
  PprofFrames(profile::Profile& profile, replay::RuntimeFrames shown) : profile_(profile), shown_(shown) {}

  // The message must last until the next call.
  void begin(const exporters::pprof::Message& message);
  // The real function, and then the calls that are inlined into it. Empty for a frame that is not to be shown.
  // Valid until the next call.
  std::span<const replay::FrameId> calls_at(uint32_t location);
  // For a sample without a stack.
  replay::FrameId nowhere();

 private:
  struct Calls {
    uint32_t begin = 0, count = 0;
    bool is_known = false;
  };

  NamedObject& object_of(const exporters::pprof::Mapping& mapping);
  void add_calls(const exporters::pprof::Location& location);
  replay::FrameId intern(replay::DescribedFrame frame, NamedObject& object);

  profile::Profile& profile_;
  const replay::RuntimeFrames shown_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<NamedObject>> objects_;  // by a hash of the mapping
  HashIndex frame_ids_;

  const exporters::pprof::Message* message_ = nullptr;
  std::vector<Calls> calls_;  // by location
  std::vector<replay::FrameId> called_;
};

}  // namespace sonde::importers
