#include "event_runs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "sonde/diff/student.h"
#include "sonde/flamegraph/noise.h"

namespace sonde::diff {
namespace {

using flamegraph::FlameTree;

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

// What any run had is never rounded away, or it would be called new or gone.
Cost mean_cost(const Cost& sum, uint32_t runs) {
  if (sum.period == 0) return sum;
  return {std::max<uint64_t>((sum.period + runs / 2) / runs, 1), sum.samples, sum.squares / runs / runs};
}

// The sum of the squared distances of some figures from their mean.
double scatter_of(double sum, double squares, uint32_t count) { return std::max(0.0, squares - sum * sum / count); }

}  // namespace

Cost EventRuns::Group::cost() const {
  // Folded text does not count its samples, so its sampling noise is unknown, and is taken for none.
  const double squares = weight.samples ? static_cast<double>(weight.period) * weight.period / weight.samples : 0;
  return {weight.period, weight.samples, squares};
}

// Each bucket is a group, except that a profile without stacks may have a bucket for each address of a function.
EventRuns::EventRuns(const profile::Profile& profile, const FlameTree& tree, uint32_t event, uint32_t first_new)
    : tree_(tree), runs_(profile.sources().size()) {
  absl::flat_hash_map<std::pair<profile::ContextId, replay::FunctionId>, size_t> of_function;
  for (uint32_t id = 0; id < profile.buckets().size(); ++id) {
    const profile::Bucket& bucket = profile.buckets()[id];
    const profile::Context& context = profile.context_of(bucket);
    if (context.event != event || (!bucket.samples && !bucket.period)) continue;
    std::vector<Group>& groups = runs_[context.source].groups;
    size_t group = groups.size();
    if (!profile.options().stacks)
      group = of_function.try_emplace({bucket.context, profile.frames()[bucket.leaf].function}, group).first->second;
    if (group == groups.size()) groups.push_back({tree.node_of_bucket(id)});
    groups[group].weight += {bucket.period, bucket.samples};
  }
  for (uint32_t source = 0; source < runs_.size(); ++source) {
    Run& run = runs_[source];
    run.source = source;
    run.side = side_of(source, first_new);
    for (const Group& group : run.groups) run.whole += group.cost();
  }
  std::erase_if(runs_, [](const Run& run) { return run.whole.period == 0; });
  for (const Run& run : runs_) ++counts_[run.side];
  whole_ = tally(1, [](const Run& run) { return std::vector{run.whole}; }).front();
}

std::vector<Tally> EventRuns::tally(size_t size, absl::FunctionRef<std::vector<Cost>(const Run&)> costs_of) const {
  std::vector<Tally> tallies(size);
  for (const Run& run : runs_) {
    const std::vector<Cost> costs = costs_of(run);
    for (size_t index = 0; index < size; ++index) {
      SideTally& side = tallies[index][run.side];
      const auto period = static_cast<double>(costs[index].period);
      const double share = share_of(costs[index], run.whole);
      side.sum += costs[index];
      side.period_squares += period * period;
      side.shares += share;
      side.share_squares += share * share;
    }
  }
  return tallies;
}

std::vector<Cost> EventRuns::node_costs(const Run& run) const {
  std::vector<Cost> costs(tree_.size());
  for (const Group& group : run.groups) costs[group.node] += group.cost();
  for (uint32_t id = tree_.size() - 1; id > FlameTree::kRoot; --id) costs[tree_[id].parent] += costs[id];
  return costs;
}

std::vector<Cost> EventRuns::own_costs(const Run& run) const {
  std::vector<Cost> costs(tree_.labels().size());
  for (const Group& group : run.groups) costs[tree_[group.node].label] += group.cost();
  return costs;
}

std::vector<Cost> EventRuns::inclusive_costs(const Run& run) const {
  const std::vector<Cost> nodes = node_costs(run);
  std::vector<Cost> costs(tree_.labels().size());
  std::vector<uint32_t> counted_until(costs.size());
  for (uint32_t id = 1; id < tree_.size(); ++id) {
    const uint32_t label = tree_[id].label;
    if (id < counted_until[label]) continue;
    counted_until[label] = tree_[id].end;
    costs[label] += nodes[id];
  }
  return costs;
}

std::vector<Tally> EventRuns::by_label(bool children) const {
  return tally(tree_.labels().size(), [&](const Run& run) { return children ? inclusive_costs(run) : own_costs(run); });
}

std::vector<Tally> EventRuns::by_node() const {
  return tally(tree_.size(), [this](const Run& run) { return node_costs(run); });
}

Tally EventRuns::together(const std::vector<bool>& labels) const {
  const auto sum_of = [&](const Run& run) {
    Cost sum;
    for (const Group& group : run.groups)
      if (labels[tree_[group.node].label]) sum += group.cost();
    return std::vector{sum};
  };
  return tally(1, sum_of).front();
}

// Each side's mean takes one.
uint32_t EventRuns::freedom() const {
  return counts_[kOldSource] && counts_[kNewSource] ? runs_.size() - kSideCount : 0;
}

Bar EventRuns::bar(size_t sampling_tests, size_t spread_tests) const {
  Bar bar{.sampling = flamegraph::noise_deviations(sampling_tests)};
  if (freedom() > 0) bar.spread = student_deviations(flamegraph::noise_deviations(spread_tests), freedom());
  return bar;
}

void EventRuns::allow_for_spread(const Tally& tally, double deviations, Change& change) const {
  // Runs may agree exactly, and then rounding must not pass for a change.
  constexpr double kRoundingOfMeans = 1, kRoundingOfShares = 1e-6;
  double cost_scatter = 0;
  double share_scatter = 0;
  double weight = 0;  // from scatter to the variance of the difference between the means
  for (const uint32_t side : {kOldSource, kNewSource}) {
    cost_scatter += scatter_of(tally[side].sum.period, tally[side].period_squares, counts_[side]);
    share_scatter += scatter_of(tally[side].shares, tally[side].share_squares, counts_[side]);
    weight += 1.0 / counts_[side] / freedom();
  }
  const double cost_noise = deviations * std::sqrt(cost_scatter * weight);
  const double share_noise = 100 * deviations * std::sqrt(share_scatter * weight);
  change.cost_noise = std::max({change.cost_noise, cost_noise, kRoundingOfMeans});
  change.share_noise = std::max({change.share_noise, share_noise, kRoundingOfShares});
}

Change EventRuns::change(flamegraph::Label label, const Tally& tally, const Bar& bar) const {
  const Cost &before = tally[kOldSource].sum, &all_before = whole_[kOldSource].sum;
  const Cost &after = tally[kNewSource].sum, &all_after = whole_[kNewSource].sum;
  Change change{.label = std::move(label),
                .before = mean_cost(before, counts_[kOldSource]),
                .after = mean_cost(after, counts_[kNewSource]),
                .share_before = 100 * share_of(before, all_before),
                .share_after = 100 * share_of(after, all_after)};
  const double share_deviation = std::sqrt(share_variance(before, all_before) + share_variance(after, all_after));
  change.cost_noise = bar.sampling * std::sqrt(change.before.squares + change.after.squares);
  change.share_noise = 100 * bar.sampling * share_deviation;
  if (bar.spread > 0) allow_for_spread(tally, bar.spread, change);
  return change;
}

}  // namespace sonde::diff
