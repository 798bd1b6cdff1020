// A change is marked where it is more standard deviations than chance would give among all of the changes tested.
#include "sonde/diff/comparison.h"

#include <algorithm>
#include <cmath>

#include "event_runs.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/diff/runs.h"
#include "sonde/flamegraph/noise.h"

namespace sonde::diff {
namespace {

using flamegraph::FlameTree;

constexpr double kLeastPercentOfLarge = 1;

Cost of_both_sides(const Tally& tally) {
  Cost both = tally[kOldSource].sum;
  both += tally[kNewSource].sum;
  return both;
}

// Each function is tested for cost and for share, but one with a handful of samples can never be marked. And a small
// one varies mostly by sampling, so only the larger ones count against the spread, whose bar rises steeply.
Bar bar_for_functions(const EventRuns& runs, const std::vector<Tally>& functions) {
  constexpr uint64_t kFewestSamplesToMark = 8;
  constexpr size_t kTestsPerFunction = 2;
  const double least_large = kLeastPercentOfLarge * of_both_sides(runs.whole()).period / 100;
  size_t testable = 0;
  size_t large = 0;
  for (const Tally& function : functions) {
    const Cost cost = of_both_sides(function);
    if (cost.samples >= kFewestSamplesToMark) ++testable;
    if (cost.period >= least_large) ++large;
  }
  return runs.bar(kTestsPerFunction * testable, kTestsPerFunction * large);
}

// Code that is inlined into many callers has no row of its own, and each caller's part of its change passes as noise.
bool may_hide_a_change(const Change& function) {
  constexpr double kSmallPercent = 5;
  return !function.cost_exceeds_noise() && (function.share_before + function.share_after) / kSideCount < kSmallPercent;
}

std::optional<Change> scattered_change(const EventRuns& runs, const std::vector<bool>& labels, const Bar& bar) {
  const std::string name = fmt::format("{} small functions together", std::count(labels.begin(), labels.end(), true));
  Change change = runs.change({name}, runs.together(labels), bar);
  if (!change.cost_exceeds_noise()) return std::nullopt;
  return change;
}

Comparison compare_event_runs(const EventRuns& runs, const FlameTree& tree, uint32_t event, bool children) {
  const std::vector<Tally> functions = runs.by_label(children);
  const Bar bar = bar_for_functions(runs, functions);
  const Bar total_bar = runs.bar(1, 1);
  Comparison comparison{.event = event,
                        .runs = runs.counts(),
                        .total = runs.change({"total"}, runs.whole(), total_bar),
                        .deviations = bar.sampling,
                        .total_deviations = total_bar.sampling};
  std::vector<bool> small(functions.size());
  for (uint32_t label = 0; label < functions.size(); ++label) {
    const Cost cost = of_both_sides(functions[label]);
    if (!cost.samples && !cost.period) continue;
    comparison.functions.push_back(runs.change(tree.labels()[label], functions[label], bar));
    small[label] = may_hide_a_change(comparison.functions.back());
  }
  // Costs that include callees do not add up, and the callers' common caller shows their sum anyway.
  if (!children) comparison.scattered = scattered_change(runs, small, bar);
  std::ranges::stable_sort(comparison.functions, std::greater(),
                           [](const Change& change) { return std::abs(change.cost_change()); });
  return comparison;
}

void note_missing_runs(const profile::Profile& profile, const EventRuns& runs, uint32_t event,
                       std::vector<Notice>& notices) {
  for (uint32_t source = 0; source < profile.sources().size(); ++source)
    if (std::ranges::count(runs.runs(), source, &EventRuns::Run::source) == 0)
      notices.push_back({fmt::format("{} has no samples of {}, so it does not count as a run of that",
                                     profile.sources()[source].name, profile.events()[event].name)});
}

// The most deviations of sampling that any of these shows, in a change that is noise all the same.
double deviations_within_noise(const EventRuns& runs, const std::vector<Tally>& tallies, const Bar& bar) {
  double most = 0;
  for (const Tally& tally : tallies) {
    const Change judged = runs.change({}, tally, bar);
    const Change unit = runs.change({}, tally, {.sampling = 1});
    if (!judged.cost_exceeds_noise() && unit.cost_noise > 0)
      most = std::max(most, std::abs(judged.cost_change()) / unit.cost_noise);
    if (!judged.share_exceeds_noise() && unit.share_noise > 0)
      most = std::max(most, std::abs(judged.share_change()) / unit.share_noise);
  }
  return most;
}

double growth_of(const Change& change) { return static_cast<double>(change.after.period) / change.before.period; }

// Load slows all functions alike, so a share shows a rise that the spread of costs hides. But a share also rises where
// other code got cheaper. So the function must have grown by `percent` more than the median of the large ones, and by
// more than that shrank.
bool outgrew_others(const Change& change, const std::vector<Change>& functions, double percent) {
  if (change.before.period == 0) return true;
  std::vector<double> growths;
  for (const Change& other : functions)
    if (&other != &change && other.share_before >= kLeastPercentOfLarge) growths.push_back(growth_of(other));
  if (growths.empty()) return false;
  std::ranges::sort(growths);
  const double median = growths[growths.size() / 2];
  const double growth = growth_of(change);
  return growth > median * (1 + percent / 100) && growth - 1 > 1 - median;
}

Notice doubt_of_pass(const profile::Event& event, const Comparison& comparison, double noise_percent) {
  if (comparison.has_spread())
    return {fmt::format("the runs differ so much in {} that a rise of up to {:.1f}% in the total passes as noise",
                        event.name, noise_percent),
            "record more runs of each, or longer ones, or on a quieter machine"};
  return {fmt::format("with so few samples of {}, a rise of up to {:.1f}% passes as noise", event.name, noise_percent),
          "record for longer, or at a higher rate (-F)"};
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
    if (change.cost_change() <= base * percent / 100) return;
    const bool share_rose = change.share_change() > change.share_noise;
    if (change.cost_exceeds_noise() || (share_rose && (!has_spread() || outgrew_others(change, functions, percent))))
      found.push_back(&change);
  };
  check(total);
  for (const Change& change : functions) check(change);
  if (scattered) check(*scattered);
  return found;
}

Comparison compare(const profile::Profile& profile, const FlameTree& tree, uint32_t event, bool children,
                   uint32_t first_new) {
  return compare_event_runs(EventRuns(profile, tree, event, first_new), tree, event, children);
}

Result<Comparisons> compare_events(const profile::Profile& profile, const FlameTree& tree,
                                   const std::vector<std::string>& only_events, bool children, uint32_t first_new) {
  const std::vector<uint32_t> only = SONDE_TRY(profile.find_events(only_events));
  Comparisons comparisons;
  std::vector<std::string> unmatched;
  for (uint32_t event = 0; event < profile.events().size(); ++event) {
    if (!only.empty() && std::find(only.begin(), only.end(), event) == only.end()) continue;
    const EventRuns runs(profile, tree, event, first_new);
    if (runs.counts()[kOldSource] && runs.counts()[kNewSource]) {
      Comparison comparison = compare_event_runs(runs, tree, event, children);
      note_missing_runs(profile, runs, event, comparisons.notices);
      if (!comparison.total.before.samples && !comparison.has_spread())
        comparisons.notices.push_back(flamegraph::unknown_noise_notice());
      comparisons.events.push_back(std::move(comparison));
      continue;
    }
    const std::string side = side_name(profile, runs.counts()[kNewSource] ? kNewSource : kOldSource, first_new);
    unmatched.push_back(fmt::format("only {} has samples of {}", side, profile.events()[event].name));
    comparisons.notices.push_back({unmatched.back() + ", so that event is not compared"});
  }
  if (!comparisons.events.empty()) return comparisons;
  return fail("there is nothing to compare: {}", join(unmatched, ", and ")).with_hint("record both with the same -e");
}

void cover_spread(const profile::Profile& profile, const FlameTree& tree, uint32_t first_new, Comparison& comparison) {
  constexpr double kMargin = 1.05;  // the page groups samples otherwise, so its variances differ a little
  if (!comparison.has_spread()) return;
  const EventRuns runs(profile, tree, comparison.event, first_new);
  const auto cover = [&](const std::vector<Tally>& tallies, const Bar& bar) {
    comparison.deviations = std::max(comparison.deviations, kMargin * deviations_within_noise(runs, tallies, bar));
  };
  const std::vector<Tally> own = runs.by_label(false), inclusive = runs.by_label(true);
  const Bar inclusive_bar = bar_for_functions(runs, inclusive);
  cover(own, bar_for_functions(runs, own));
  cover(inclusive, inclusive_bar);
  cover(runs.by_node(), inclusive_bar);
  const double of_total = deviations_within_noise(runs, {runs.whole()}, runs.bar(1, 1));
  comparison.total_deviations = std::max(comparison.total_deviations, kMargin * of_total);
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
  if (!verdict.regressions.empty() && !comparison.has_spread())
    verdict.regressions.back().hint =
        "with one run of each, a busy machine can cause this too; several runs tell the two apart: "
        "'sonde diff old-*.data vs new-*.data'";
  const double noise = 100 * comparison.total.cost_noise / comparison.total.before.period;
  if (verdict.regressions.empty() && noise > percent) verdict.doubts.push_back(doubt_of_pass(event, comparison, noise));
  return verdict;
}

}  // namespace sonde::diff
