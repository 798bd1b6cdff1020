// Flame graphs as files that need nothing else: an interactive page, or a static picture.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/output.h"
#include "sonde/flamegraph/flame_tree.h"

namespace sonde::flamegraph {

enum class Medium { kPage, kPicture };

struct FlameOptions {
  static constexpr uint32_t kNarrowest = 200, kWidest = 100'000;

  Medium medium = Medium::kPage;
  std::string title;      // by default, the profile's
  uint32_t event = 0;     // the one drawn, or shown first
  uint32_t width = 1200;  // of a picture, in pixels
  // Colour each frame by its change from source 0 to source 1, which has the widths. For folded text.
  bool differential = false;
};

// A picture for a name that ends in .svg.
Medium medium_of(std::string_view path);
// What a profile must keep to be drawn.
profile::ProfileOptions keep_for(Medium medium);
// Whether no stack has a caller.
bool is_flat(const profile::Profile& profile);

void write_flame_graph(const profile::Profile& profile, FlameOptions options, Output& out);

struct ComparedEvent {
  uint32_t event;
  double deviations, total_deviations;  // how many standard deviations count as noise: in a frame, and in the total
};
// A page that colours each frame by its change from source 0 to source 1. The tree must have all of the buckets.
void write_differential_page(const profile::Profile& profile, const FlameTree& tree, std::string title,
                             std::span<const ComparedEvent> events, Output& out);

}  // namespace sonde::flamegraph
