#include "sonde/replay/build_ids.h"

#include <set>

#include "sonde/symbols/object.h"

namespace sonde::replay {
namespace {

// A replay makes a frame of each place that it is asked for.
class FrameMaker : public Consumer {
 public:
  explicit FrameMaker(Replay& replay) : replay_(replay) {}
  void on_sample(const Sample& sample) override {
    replay_.leaf(sample);
    replay_.stack(sample);
  }

 private:
  Replay& replay_;
};

}  // namespace

Result<std::vector<perfdata::BuildId>> build_ids_of(Recording& recording, bool only_sampled) {
  const bool has_list = !recording.reader().facts().pipe_mode && !recording.metadata().build_ids.empty();
  if (has_list && !only_sampled) return recording.metadata().build_ids;
  FrameMaker maker(recording.replay());
  SONDE_TRY(recording.play(maker));
  const Frames& frames = recording.replay().frames();
  std::set<std::pair<std::string_view, std::string_view>> seen;
  std::vector<perfdata::BuildId> ids;
  for (FrameId frame = 0; frame < frames.size(); ++frame) {
    const symbols::Object& object = *frames[frame].object;
    if (!object.build_id().empty() && seen.emplace(object.path(), object.build_id()).second)
      ids.push_back({object.path(), object.build_id()});
  }
  return ids;
}

}  // namespace sonde::replay
