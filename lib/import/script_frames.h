// Turns the frame lines of `perf script` into a profile's frames. Each distinct line is parsed once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "named_object.h"
#include "sonde/import/script_reader.h"
#include "sonde/replay/frames.h"

namespace sonde::importers {

class ScriptFrames {
 public:
  struct Call {
    replay::FrameId frame;
    bool shares_address;  // it was inlined into the call before it
  };

  explicit ScriptFrames(replay::Frames& frames) : frames_(frames) {}

  // Root first, and valid until the next call.
  std::span<const Call> resolve(std::span<const ScriptFrame> leaf_first);
  // The same function, at the source line of a call that was inlined into it.
  replay::FrameId at_line_of(replay::FrameId real, replay::FrameId inlined);
  // For a sample of which the text gives no address.
  replay::FrameId nowhere();

 private:
  struct Line {
    FrameLine frame;
    SourceLine source;
  };

  NamedObject& object_at(std::string_view path);
  replay::FrameId add(const Line& line, std::string_view path);

  replay::Frames& frames_;
  absl::flat_hash_map<std::string_view, std::shared_ptr<NamedObject>> objects_;
  std::vector<Line> lines_;
  HashIndex line_ids_, frame_ids_, relined_ids_;
  std::vector<Call> calls_;
  std::optional<replay::FrameId> nowhere_;
};

}  // namespace sonde::importers
