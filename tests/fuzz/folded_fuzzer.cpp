// Folded text, and every writer on the profile that it gives.
#include <cstdlib>

#include "sonde/export/export.h"
#include "sonde/flamegraph/flame_graph.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  using exporters::Format;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (exporters::is_differential(text)) {
    profile::Profile both;
    Output picture;
    if (exporters::add_folded(text, "before", both, exporters::Count::kBefore) &&
        exporters::add_folded(text, "after", both, exporters::Count::kAfter))
      flamegraph::write_flame_graph(both, {.medium = flamegraph::Medium::kPicture, .differential = true}, picture);
  }
  profile::Profile profile;
  if (!exporters::add_folded(text, "input", profile)) return 0;
  const flamegraph::FlameTree tree(profile, flamegraph::Matching::kCode);
  if (tree.totals(profile, 0)[flamegraph::FlameTree::kRoot].period != profile.totals()[0].period) std::abort();
  Output out;
  for (const flamegraph::Medium medium : {flamegraph::Medium::kPage, flamegraph::Medium::kPicture})
    flamegraph::write_flame_graph(profile, {.medium = medium}, out);
  for (const Format format : {Format::kFolded, Format::kPprof, Format::kSpeedscope, Format::kFirefox}) {
    profile::Profile kept(exporters::keep_for(format));
    if (!exporters::add_folded(text, "input", kept)) std::abort();
    if (!exporters::write_profile(std::move(kept), {.format = format}, out)) std::abort();
  }
  return 0;
}
