#include "sonde/diff/runs.h"

#include <algorithm>
#include <numeric>

#include "sonde/base/text.h"

namespace sonde::diff {
namespace {

// What a run has of an event, in rising order.
enum class Holding : uint8_t { kNothing, kLeaves, kCallers };
using Holdings = std::vector<std::vector<Holding>>;  // by event, then by source

Holdings holdings_of(const profile::Profile& profile) {
  Holdings holdings(profile.events().size(), std::vector(profile.sources().size(), Holding::kNothing));
  for (const profile::Bucket& bucket : profile.buckets()) {
    const profile::Context& context = profile.context_of(bucket);
    const bool has_caller = profile.stacks().parent(bucket.stack) != profile::kEmptyStack;
    Holding& holding = holdings[context.event][context.source];
    holding = std::max(holding, has_caller ? Holding::kCallers : Holding::kLeaves);
  }
  return holdings;
}

// "cycles:u" of "cycles", and "cpu/cycles/u" of "cpu/cycles/".
bool is_user_part(const profile::Event& part, const profile::Event& whole) {
  const std::string key = whole.key();
  return part.key() == key + (key.ends_with('/') ? "u" : ":u");
}

// By source.
std::vector<bool> has_first_alone(const std::vector<Holding>& first, const std::vector<Holding>& second) {
  std::vector<bool> alone(first.size());
  for (size_t source = 0; source < alone.size(); ++source)
    alone[source] = first[source] != Holding::kNothing && second[source] == Holding::kNothing;
  return alone;
}

std::optional<std::string> first_named(const profile::Profile& profile, const std::vector<bool>& chosen) {
  const auto found = std::find(chosen.begin(), chosen.end(), true);
  if (found == chosen.end()) return std::nullopt;
  return profile.sources()[found - chosen.begin()].name;
}

// The samples of `whole` in those sources become samples of `part`, or go if they are the kernel's.
void keep_user_code(profile::Profile& profile, uint32_t whole, uint32_t part, const std::vector<bool>& sources) {
  std::vector<profile::Bucket> kept;
  for (profile::Bucket bucket : profile.buckets()) {
    profile::Context context = profile.context_of(bucket);
    if (context.event == whole && sources[context.source]) {
      if (profile.frames()[bucket.leaf].kernel) continue;
      context.event = part;
      bucket.context = profile.intern_context(context);
    }
    kept.push_back(bucket);
  }
  profile.set_buckets(std::move(kept), {});
}

void drop_empty_events(profile::Profile& profile) {
  std::vector<uint32_t> kept;
  for (uint32_t event = 0; event < profile.events().size(); ++event)
    if (profile.totals()[event] != profile::Totals{}) kept.push_back(event);
  profile.keep_only(kept);
}

void drop_callers(profile::Profile& profile, uint32_t event) {
  std::vector<profile::Bucket> buckets = profile.buckets();
  for (profile::Bucket& bucket : buckets)
    if (profile.context_of(bucket).event == event) bucket.stack = profile::kEmptyStack;
  profile.set_buckets(std::move(buckets), {});
  profile.stack_lone_leaves();
}

// Each remainder is carried to the next bucket in the order of the tree, so every frame's sum is right to within one.
void divide_by_runs(profile::Profile& profile, const flamegraph::FlameTree& tree, const Comparison& comparison) {
  std::vector<profile::Bucket> buckets = profile.buckets();
  std::vector<uint32_t> order(buckets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::less(), [&](uint32_t id) { return tree.node_of_bucket(id); });
  std::array<uint64_t, kSideCount> remainders{};
  for (const uint32_t id : order) {
    const profile::Context& context = profile.context_of(buckets[id]);
    if (context.event != comparison.event) continue;
    const uint64_t period = buckets[id].period + remainders[context.source];
    buckets[id].period = period / comparison.runs[context.source];
    remainders[context.source] = period % comparison.runs[context.source];
  }
  profile.set_buckets(std::move(buckets), {});
}

}  // namespace

std::vector<Notice> level_privileges(profile::Profile& profile) {
  const Holdings holdings = holdings_of(profile);
  const std::vector<profile::Event>& events = profile.events();
  std::vector<Notice> notices;
  for (uint32_t whole = 0; whole < events.size(); ++whole)
    for (uint32_t part = 0; part < events.size(); ++part) {
      if (!is_user_part(events[part], events[whole])) continue;
      const std::vector<bool> privileged = has_first_alone(holdings[whole], holdings[part]);
      const std::optional<std::string> wide = first_named(profile, privileged);
      const std::optional<std::string> narrow = first_named(profile, has_first_alone(holdings[part], holdings[whole]));
      if (!wide || !narrow) continue;
      keep_user_code(profile, whole, part, privileged);
      notices.push_back({fmt::format("{} has {} and {} only {}, so just user code is compared", *wide,
                                     events[whole].name, *narrow, events[part].name),
                         "to compare the kernel's time too, record both as root"});
    }
  if (!notices.empty()) drop_empty_events(profile);
  return notices;
}

std::vector<Notice> level_stacks(profile::Profile& profile, const std::vector<bool>& has_stacks) {
  const Holdings holdings = holdings_of(profile);
  std::vector<Notice> notices;
  for (uint32_t event = 0; event < holdings.size(); ++event) {
    std::vector<bool> deep(has_stacks.size()), flat(has_stacks.size());
    for (size_t source = 0; source < has_stacks.size(); ++source) {
      const Holding holding = holdings[event][source];
      if (holding == Holding::kNothing) continue;
      deep[source] = has_stacks[source] && (holding == Holding::kCallers || !profile.options().stacks);
      flat[source] = !deep[source];
    }
    const std::optional<std::string> with = first_named(profile, deep), without = first_named(profile, flat);
    if (!with || !without) continue;
    drop_callers(profile, event);
    notices.push_back({fmt::format("{} has call stacks for {} and {} has none, so only each function's own cost is "
                                   "compared",
                                   *with, profile.events()[event].name, *without),
                       "to compare callers too, record both with -g"});
  }
  return notices;
}

std::string side_name(const profile::Profile& profile, uint32_t side, uint32_t first_new) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (uint32_t source = 0; source < profile.sources().size(); ++source)
    if (side_of(source, first_new) == side) names.push_back(profile.sources()[source].name);
  return names.size() > kMostNamed ? fmt::format("{} and {} more", names[0], names.size() - 1) : join(names, ", ");
}

void average_runs(profile::Profile& profile, const flamegraph::FlameTree& tree, uint32_t first_new,
                  std::span<const Comparison> comparisons) {
  if (profile.sources().size() == kSideCount) return;
  std::vector<uint32_t> sides(profile.sources().size());
  for (uint32_t source = 0; source < sides.size(); ++source) sides[source] = side_of(source, first_new);
  profile.unite_sources(sides, {side_name(profile, kOldSource, first_new), side_name(profile, kNewSource, first_new)});
  for (const Comparison& comparison : comparisons) divide_by_runs(profile, tree, comparison);
}

}  // namespace sonde::diff
