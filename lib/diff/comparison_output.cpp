#include "sonde/diff/comparison_output.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "sonde/flamegraph/flame_graph.h"

namespace sonde::diff {
namespace {

bool is_in_kernel(const Change& change) { return change.label.kind == flamegraph::CodeKind::kKernel; }

char letter_of(const Change& change) {
  if (change.label.is_of_runtime) return change.label.kind == flamegraph::CodeKind::kJit ? 'j' : 'i';
  return is_in_kernel(change) ? 'k' : '.';
}

// A change that exceeds noise gets a star, and in colour is red for a rise and green for a fall.
std::string marked(const std::string& text, bool exceeds_noise, double change, bool colour) {
  constexpr std::string_view kRed = "\x1b[31m", kGreen = "\x1b[32m", kPlain = "\x1b[m";
  if (!exceeds_noise) return text + "  ";
  if (!colour) return text + " *";
  return fmt::format("{}{} *{}", change > 0 ? kRed : kGreen, text, kPlain);
}

std::string cost_cells(const profile::Event& event, const Change& change, bool colour) {
  const std::string difference = (change.cost_change() > 0 ? "+" : "") + event.format(change.cost_change());
  const std::string both_ways = fmt::format("{:>9} {:>8}", difference, change.relative_change());
  return fmt::format("{:>9} {:>9} {}", event.format(change.before.period), event.format(change.after.period),
                     marked(both_ways, change.cost_exceeds_noise(), change.cost_change(), colour));
}

bool is_hidden(const Change& change, const ComparisonStyle& style) {
  if (change.cost_exceeds_noise() || change.share_exceeds_noise()) return false;
  return std::max(change.share_before, change.share_after) < style.percent_limit;
}

void print_comparison(const profile::Profile& profile, const Comparison& comparison, const ComparisonStyle& style,
                      Output& out) {
  const profile::Event& event = profile.events()[comparison.event];
  const Change& total = comparison.total;
  out.print("# Event '{}', {} cost. A * marks a change that exceeds sampling noise.\n", printable(event.name),
            style.children ? "children" : "self");
  const auto counted = [](const Cost& cost) {
    return cost.samples ? fmt::format(" ({} samples)", format_count(cost.samples)) : "";
  };
  out.print("# Old: {}{}\n", printable(profile.sources()[kOldSource].name), counted(total.before));
  out.print("# New: {}{}\n", printable(profile.sources()[kNewSource].name), counted(total.after));
  out.print("#\n# {:>7} {:>7} {:>7}   {:>9} {:>9} {:>18}    Symbol\n", "Old", "New", "Points", "Old cost", "New cost",
            "Change");
  out.print("{:28}{}  (total)\n", "", cost_cells(event, total, style.colour));
  size_t hidden = 0;
  for (const Change& change : comparison.functions) {
    if (is_hidden(change, style)) {
      ++hidden;
      continue;
    }
    const std::string points = marked(fmt::format("{:+7.2f}", change.share_change()), change.share_exceeds_noise(),
                                      change.share_change(), style.colour);
    out.print("  {:6.2f}% {:6.2f}% {} {}  [{}] {}\n", change.share_before, change.share_after, points,
              cost_cells(event, change, style.colour), letter_of(change), printable(change.label.name));
  }
  if (hidden) out.print("# {} more under {}%: --percent-limit 0 shows them\n", hidden, style.percent_limit);
}

void write_change(JsonWriter& json, const Change& change, const std::vector<const Change*>& regressions) {
  json.key("old").begin_object().field("cost", change.before.period).field("samples", change.before.samples);
  json.field("share", change.share_before).end_object();
  json.key("new").begin_object().field("cost", change.after.period).field("samples", change.after.samples);
  json.field("share", change.share_after).end_object();
  json.field("cost_change", static_cast<int64_t>(change.after.period - change.before.period));
  json.field("cost_change_percent", 100 * change.cost_change() / change.before.period);
  json.field("cost_noise", change.cost_noise).field("cost_exceeds_noise", change.cost_exceeds_noise());
  json.field("share_change", change.share_change()).field("share_noise", change.share_noise);
  json.field("share_exceeds_noise", change.share_exceeds_noise());
  json.field("regression", std::find(regressions.begin(), regressions.end(), &change) != regressions.end());
}

void write_comparison(JsonWriter& json, const profile::Event& event, const Comparison& comparison,
                      const std::vector<const Change*>& regressions) {
  json.begin_object().field("event", event.name).field("unit", event.in_nanos() ? "nanoseconds" : "count");
  json.key("total").begin_object();
  write_change(json, comparison.total, regressions);
  json.end_object().key("functions").begin_array();
  for (const Change& change : comparison.functions) {
    json.begin_object().field("symbol", change.label.name).field("dso", change.label.module);
    json.field("kernel", is_in_kernel(change));
    if (change.label.is_of_runtime) json.field("kind", flamegraph::kind_name(change.label.kind));
    write_change(json, change, regressions);
    json.end_object();
  }
  json.end_array().end_object();
}

}  // namespace

void print_comparisons(const profile::Profile& profile, std::span<const Comparison> comparisons,
                       const ComparisonStyle& style, Output& out) {
  for (const Comparison& comparison : comparisons) {
    if (&comparison != &comparisons.front()) out.write("\n");
    print_comparison(profile, comparison, style, out);
  }
}

void write_comparisons_json(const profile::Profile& profile, std::span<const Comparison> comparisons,
                            const ComparisonStyle& style, Output& out) {
  constexpr int kSchemaVersion = 1;
  JsonWriter json(out);
  json.begin_object().field("version", kSchemaVersion);
  json.field("old", profile.sources()[kOldSource].name).field("new", profile.sources()[kNewSource].name);
  json.field("children", style.children).key("events").begin_array();
  bool failed = false;
  for (const Comparison& comparison : comparisons) {
    std::vector<const Change*> regressions;
    if (style.fail_above) regressions = comparison.regressions(*style.fail_above);
    if (!regressions.empty()) failed = true;
    write_comparison(json, profile.events()[comparison.event], comparison, regressions);
  }
  json.end_array().field("failed", failed).key("warnings").begin_array();
  for (const Notice& notice : profile.notices())
    if (notice.is_warning) json.value(notice.message);
  json.end_array().end_object();
  out.write("\n");
}

void write_comparisons_page(const profile::Profile& profile, const flamegraph::FlameTree& tree,
                            std::span<const Comparison> comparisons, Output& out) {
  std::vector<flamegraph::ComparedEvent> events;
  events.reserve(comparisons.size());
  for (const Comparison& comparison : comparisons) events.push_back({comparison.event, comparison.deviations});
  std::string title = profile.sources()[kOldSource].name + " → " + profile.sources()[kNewSource].name;
  flamegraph::write_differential_page(profile, tree, std::move(title), events, out);
}

}  // namespace sonde::diff
