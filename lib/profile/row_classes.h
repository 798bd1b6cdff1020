// Contexts whose cells are the same form a class, and so do frames. A row of a histogram is a pair of classes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <string>
#include <vector>

#include "sonde/profile/histogram.h"

namespace sonde::profile {

class RowClasses {
 public:
  static constexpr uint32_t kFilteredOut = UINT32_MAX;

  // `texts` gets those cells that the profile does not hold as they are.
  RowClasses(const Profile& profile, const HistogramOptions& options, std::deque<std::string>& texts);

  // Contexts of other events are filtered out too. Both are kFilteredOut, or less than the number of contexts or
  // frames.
  uint32_t of_context(ContextId id) const { return context_classes_[id]; }
  uint32_t of_frame(replay::FrameId id) const { return frame_classes_[id]; }
  // The function that stands for the frame's, and for those of that name in other inputs.
  replay::FunctionId function_of(replay::FrameId id) const {
    return namesakes_.empty() ? frames_[id].function : namesakes_[frames_[id].function];
  }
  std::string_view cell(SortKey key, ContextId context, replay::FrameId frame);

 private:
  uint32_t classify_context(ContextId id);
  uint32_t classify_frame(replay::FrameId id);
  void find_namesakes();
  bool has_key(SortKey key) const;
  std::string_view keep(std::string text);
  std::string identity(bool of_frame, ContextId context, replay::FrameId frame);
  std::string_view detail(SortKey key, const Context& context) const;
  std::string source_cell(SortKey key, replay::FrameId frame) const;

  const Profile& profile_;
  const replay::Frames& frames_;
  const HistogramOptions& options_;
  const bool has_source_key_;
  std::deque<std::string>& texts_;
  absl::flat_hash_set<std::string_view> kept_;
  absl::flat_hash_map<int32_t, TextId> thread_names_;
  std::vector<replay::FunctionId> namesakes_;  // empty for one input
  std::vector<uint32_t> context_classes_, frame_classes_;
  absl::flat_hash_map<std::string, uint32_t> context_identities_, frame_identities_;
};

}  // namespace sonde::profile
