// Flame graphs as files that need nothing else: an interactive page, or a static picture.
#pragma once

#include <span>
#include <string>

#include "sonde/base/output.h"
#include "sonde/digest/comparison.h"

namespace sonde::web {

struct FlameOptions {
  std::string title;
  uint32_t event = 0;     // the one drawn, or shown first
  uint32_t width = 1200;  // of a picture, in pixels
};

// With comparisons, the page is the differential one, of their events.
void write_flame_page(const digest::Digest& digest, const digest::FlameTree& tree, const FlameOptions& options,
                      std::span<const digest::Comparison> comparisons, Output& out);
void write_flame_svg(const digest::Digest& digest, const digest::FlameTree& tree, const FlameOptions& options,
                     Output& out);

}  // namespace sonde::web
