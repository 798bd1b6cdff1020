// The two media. Both need a tree that has all of the profile's buckets.
#pragma once

#include <span>

#include "sonde/flamegraph/flame_graph.h"

namespace sonde::flamegraph {

// With `compared`, the page is the differential one, of those events.
void write_flame_page(const profile::Profile& profile, const FlameTree& tree, const FlameOptions& options,
                      std::span<const ComparedEvent> compared, Output& out);
void write_flame_svg(const profile::Profile& profile, const FlameTree& tree, const FlameOptions& options, Output& out);

}  // namespace sonde::flamegraph
