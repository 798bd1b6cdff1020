// Samples are taken to be independent, so the variance of a cost is the sum of its samples' squared periods. A change
// is marked where it is more standard deviations than chance would give among all of the changes tested.
#include "sonde/diff/comparison.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/flamegraph/noise.h"

namespace sonde::diff {
namespace {

using flamegraph::FlameTree;

struct Sides {
  Cost before, after;

  Sides& operator+=(const Sides& more) {
    before += more.before;
    after += more.after;
    return *this;
  }
  uint64_t samples() const { return before.samples + after.samples; }
};

double share_of(const Cost& part, const Cost& whole) {
  return whole.period ? static_cast<double>(part.period) / whole.period : 0;
}

// The variance of a ratio of sums by the delta method. With equal periods it is the binomial p(1-p)/n.
double share_variance(const Cost& part, const Cost& whole) {
  if (!whole.period) return 0;
  const double share = share_of(part, whole);
  const double rest = std::max(0.0, whole.squares - part.squares);
  return (part.squares * (1 - share) * (1 - share) + rest * share * share) / whole.period / whole.period;
}

Change make_change(flamegraph::Label label, const Sides& part, const Sides& whole, double deviations) {
  const double share_deviation =
      std::sqrt(share_variance(part.before, whole.before) + share_variance(part.after, whole.after));
  return {.label = std::move(label),
          .before = part.before,
          .after = part.after,
          .share_before = 100 * share_of(part.before, whole.before),
          .share_after = 100 * share_of(part.after, whole.after),
          .cost_noise = deviations * std::sqrt(part.before.squares + part.after.squares),
          .share_noise = 100 * deviations * share_deviation};
}

// Samples that are taken to have had equal periods: those of one thread with one stack of functions.
struct SampleGroup {
  uint32_t node, source;
  profile::Totals weight;

  Sides sides() const {
    // Folded text does not count its samples, so its noise is unknown, and is taken for none.
    const double squares = weight.samples ? static_cast<double>(weight.period) * weight.period / weight.samples : 0;
    const Cost cost{weight.period, weight.samples, squares};
    return source == kOldSource ? Sides{.before = cost} : Sides{.after = cost};
  }
};

// Each bucket is a group, except that a profile without stacks may have a bucket for each address of a function.
std::vector<SampleGroup> group_samples(const profile::Profile& profile, const FlameTree& tree, uint32_t event) {
  std::vector<SampleGroup> groups;
  absl::flat_hash_map<std::pair<profile::ContextId, replay::FunctionId>, size_t> of_function;
  for (uint32_t id = 0; id < profile.buckets().size(); ++id) {
    const profile::Bucket& bucket = profile.buckets()[id];
    const profile::Context& context = profile.context_of(bucket);
    if (context.event != event || (!bucket.samples && !bucket.period)) continue;
    size_t group = groups.size();
    if (!profile.options().stacks)
      group = of_function.try_emplace({bucket.context, profile.frames()[bucket.leaf].function}, group).first->second;
    if (group == groups.size()) groups.push_back({tree.node_of_bucket(id), context.source});
    groups[group].weight += {bucket.period, bucket.samples};
  }
  return groups;
}

// By label, each sample counted once however often the function recurs in its stack.
std::vector<Sides> inclusive_costs(const FlameTree& tree, std::vector<Sides> nodes) {
  for (uint32_t id = tree.size() - 1; id > FlameTree::kRoot; --id) nodes[tree[id].parent] += nodes[id];
  std::vector<Sides> costs(tree.labels().size());
  std::vector<uint32_t> counted_until(costs.size());
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const uint32_t label = tree[id].label;
    if (id < counted_until[label]) continue;
    counted_until[label] = tree[id].end;
    costs[label] += nodes[id];
  }
  return costs;
}

// Each function is tested for cost and for share, but one with a handful of samples can never be marked.
size_t count_tests(const std::vector<Sides>& costs) {
  constexpr uint64_t kFewestSamplesToMark = 8;
  constexpr size_t kTestsPerFunction = 2;
  const auto is_testable = [](const Sides& sides) { return sides.samples() >= kFewestSamplesToMark; };
  return kTestsPerFunction * std::count_if(costs.begin(), costs.end(), is_testable);
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  period += other.period;
  samples += other.samples;
  squares += other.squares;
  return *this;
}

bool Change::cost_exceeds_noise() const { return std::abs(cost_change()) > cost_noise; }
bool Change::share_exceeds_noise() const { return std::abs(share_change()) > share_noise; }

std::string Change::relative_change() const {
  if (!before.period) return after.period ? "new" : "";
  if (!after.period) return "gone";
  return fmt::format("{:+.1f}%", 100 * cost_change() / before.period);
}

std::vector<const Change*> Comparison::regressions(double percent) const {
  constexpr double kPartsOfTotal = 5;
  std::vector<const Change*> found;
  const auto check = [&](const Change& change) {
    const double base = std::max<double>(change.before.period, total.before.period / kPartsOfTotal);
    const bool real = change.cost_exceeds_noise() || change.share_change() > change.share_noise;
    if (real && change.cost_change() > base * percent / 100) found.push_back(&change);
  };
  check(total);
  for (const Change& change : functions) check(change);
  return found;
}

Comparison compare(const profile::Profile& profile, const FlameTree& tree, uint32_t event, bool children) {
  std::vector<Sides> by_node(children ? tree.size() : 0);
  std::vector<Sides> by_label(tree.labels().size());
  Sides whole;
  for (const SampleGroup& group : group_samples(profile, tree, event)) {
    const Sides cost = group.sides();
    if (children) by_node[group.node] += cost;
    by_label[tree[group.node].label] += cost;
    whole += cost;
  }
  if (children) by_label = inclusive_costs(tree, std::move(by_node));

  Comparison comparison{.event = event,
                        .total = make_change({"total"}, whole, whole, flamegraph::noise_deviations(1)),
                        .deviations = flamegraph::noise_deviations(count_tests(by_label))};
  for (uint32_t label = 0; label < by_label.size(); ++label)
    if (by_label[label].samples() || by_label[label].before.period || by_label[label].after.period)
      comparison.functions.push_back(make_change(tree.labels()[label], by_label[label], whole, comparison.deviations));
  std::stable_sort(comparison.functions.begin(), comparison.functions.end(), [](const Change& a, const Change& b) {
    return std::abs(a.cost_change()) > std::abs(b.cost_change());
  });
  return comparison;
}

Result<Comparisons> compare_events(const profile::Profile& profile, const FlameTree& tree,
                                   const std::vector<std::string>& only_events, bool children) {
  const std::vector<uint32_t> only = SONDE_TRY(profile.find_events(only_events));
  Comparisons comparisons;
  std::vector<std::string> unmatched;
  for (uint32_t event = 0; event < profile.events().size(); ++event) {
    if (!only.empty() && std::find(only.begin(), only.end(), event) == only.end()) continue;
    Comparison comparison = compare(profile, tree, event, children);
    if (comparison.total.before.period && comparison.total.after.period) {
      if (!comparison.total.before.samples) comparisons.notices.push_back(flamegraph::unknown_noise_notice());
      comparisons.events.push_back(std::move(comparison));
      continue;
    }
    const profile::Source& source = profile.sources()[comparison.total.after.period ? kNewSource : kOldSource];
    unmatched.push_back(fmt::format("only {} has samples of {}", source.name, profile.events()[event].name));
    comparisons.notices.push_back({unmatched.back() + ", so that event is not compared"});
  }
  if (!comparisons.events.empty()) return comparisons;
  return fail("there is nothing to compare: {}", join(unmatched, ", and ")).with_hint("record both with the same -e");
}

Verdict judge(const profile::Profile& profile, const Comparison& comparison, double percent) {
  const profile::Event& event = profile.events()[comparison.event];
  Verdict verdict;
  for (const Change* change : comparison.regressions(percent)) {
    const std::string what = change == &comparison.total ? "the total" : printable(change->label.name);
    verdict.regressions.push_back(fail("regression in {}: {} went from {} to {} ({})", event.name, what,
                                       event.format(change->before.period), event.format(change->after.period),
                                       change->relative_change()));
  }
  const double noise = 100 * comparison.total.cost_noise / comparison.total.before.period;
  if (verdict.regressions.empty() && noise > percent)
    verdict.doubts.push_back(
        {fmt::format("with so few samples of {}, a rise of up to {:.1f}% passes as noise", event.name, noise),
         "record for longer, or at a higher rate (-F)"});
  return verdict;
}

}  // namespace sonde::diff
