#include "sonde/digest/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sonde::digest {
namespace {

using Sides = std::array<Cost, 2>;

void add_sides(Sides& sum, const Sides& more) {
  sum[0] += more[0];
  sum[1] += more[1];
}

double share_of(const Cost& part, const Cost& whole) {
  return whole.period ? static_cast<double>(part.period) / whole.period : 0;
}

// The variance of a ratio of sums by the delta method. With equal periods it is the binomial p(1-p)/n.
double share_variance(const Cost& part, const Cost& whole) {
  if (!whole.period) return 0;
  const double share = share_of(part, whole), rest = std::max(0.0, whole.squares - part.squares);
  return (part.squares * (1 - share) * (1 - share) + rest * share * share) / whole.period / whole.period;
}

Change make_change(Label label, const Sides& part, const Sides& whole, double deviations) {
  Change change{std::move(label), part[0], part[1], 100 * share_of(part[0], whole[0]),
                100 * share_of(part[1], whole[1])};
  change.cost_noise = deviations * std::sqrt(part[0].squares + part[1].squares);
  change.share_noise =
      100 * deviations * std::sqrt(share_variance(part[0], whole[0]) + share_variance(part[1], whole[1]));
  return change;
}

// By label, each sample counted once however often the function recurs in its stack.
std::vector<Sides> inclusive_costs(const FlameTree& tree, std::vector<Sides> nodes) {
  for (uint32_t id = tree.size() - 1; id > 0; --id) add_sides(nodes[tree[id].parent], nodes[id]);
  std::vector<Sides> costs(tree.labels().size());
  std::vector<uint32_t> counted_until(costs.size());
  for (uint32_t id = 1; id < tree.size(); ++id) {
    if (id < counted_until[tree[id].label]) continue;
    counted_until[tree[id].label] = tree[id].end;
    add_sides(costs[tree[id].label], nodes[id]);
  }
  return costs;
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

double noise_deviations(size_t tests) {
  const double chance = 0.01 / std::max<size_t>(tests, 1);
  double low = 0, high = 10;
  while (high - low > 1e-6) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::sqrt(2.0)) > chance ? low : high) = middle;
  }
  return high;
}

Comparison compare(const Digest& digest, const FlameTree& tree, uint32_t event, bool children) {
  std::vector<Sides> nodes(tree.size()), costs(tree.labels().size());
  Sides whole;
  for (uint32_t id = 0; id < digest.entries.size(); ++id) {
    const Entry& entry = digest.entries[id];
    if (entry.event != event || !entry.samples) continue;
    const Cost cost{entry.period, entry.samples, static_cast<double>(entry.period) * entry.period / entry.samples};
    const uint32_t side = digest.threads[entry.thread].source != 0, node = tree.node_of_entry(id);
    nodes[node][side] += cost;
    costs[tree[node].label][side] += cost;
    whole[side] += cost;
  }
  if (children) costs = inclusive_costs(tree, std::move(nodes));

  // Each function is tested for cost and for share. One with a handful of samples can never be marked.
  const size_t testable =
      std::count_if(costs.begin(), costs.end(), [](const Sides& s) { return s[0].samples + s[1].samples >= 8; });
  Comparison comparison{event, make_change({"total"}, whole, whole, noise_deviations(1))};
  comparison.deviations = noise_deviations(2 * testable);
  for (uint32_t label = 0; label < costs.size(); ++label)
    if (costs[label][0].samples || costs[label][1].samples)
      comparison.functions.push_back(make_change(tree.labels()[label], costs[label], whole, comparison.deviations));
  std::stable_sort(comparison.functions.begin(), comparison.functions.end(), [](const Change& a, const Change& b) {
    return std::abs(a.cost_change()) > std::abs(b.cost_change());
  });
  return comparison;
}

std::vector<const Change*> Comparison::regressions(double percent) const {
  std::vector<const Change*> found;
  const auto check = [&](const Change& change) {
    const double base = std::max<double>(change.before.period, total.before.period / 5.0);
    const bool real = change.cost_exceeds_noise() || change.share_change() > change.share_noise;
    if (real && change.cost_change() > base * percent / 100) found.push_back(&change);
  };
  check(total);
  for (const Change& change : functions) check(change);
  return found;
}

}  // namespace sonde::digest
