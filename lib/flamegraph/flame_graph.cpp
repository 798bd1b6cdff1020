#include "sonde/flamegraph/flame_graph.h"

#include "sonde/base/text.h"
#include "sonde/flamegraph/noise.h"
#include "writers.h"

namespace sonde::flamegraph {

Medium medium_of(std::string_view path) {
  return lower_case(path).ends_with(".svg") ? Medium::kPicture : Medium::kPage;
}

profile::ProfileOptions keep_for(Medium medium) { return {.timeline = medium == Medium::kPage}; }

bool is_flat(const profile::Profile& profile) {
  for (profile::StackId stack = 1; stack < profile.stacks().size(); ++stack)
    if (profile.stacks().parent(stack) != profile::kEmptyStack) return false;
  return true;
}

void write_flame_graph(const profile::Profile& profile, FlameOptions options, Output& out) {
  if (options.title.empty()) options.title = profile.title();
  const FlameTree tree(profile, Matching::kCode);
  std::vector<ComparedEvent> compared;
  if (options.differential) compared.push_back({options.event, 0, noise_deviations(1)});
  if (options.medium == Medium::kPicture)
    write_flame_svg(profile, tree, options, out);
  else
    write_flame_page(profile, tree, options, compared, out);
}

void write_differential_page(const profile::Profile& profile, const FlameTree& tree, std::string title,
                             std::span<const ComparedEvent> events, Output& out) {
  write_flame_page(profile, tree, {.title = std::move(title), .event = events.front().event}, events, out);
}

}  // namespace sonde::flamegraph
