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

// With several runs a column says how large the noise is, since it no longer follows from the cost.
std::string noise_cell(const Comparison& comparison, std::string_view text) {
  return comparison.has_spread() ? fmt::format(" {:>9}", text) : "";
}

std::string cost_cells(const profile::Event& event, const Comparison& comparison, const Change& change, bool colour) {
  const std::string difference = (change.cost_change() > 0 ? "+" : "") + event.format(change.cost_change());
  const std::string both_ways = fmt::format("{:>9} {:>8}", difference, change.relative_change());
  return fmt::format("{:>9} {:>9} {}{}", event.format(change.before.period), event.format(change.after.period),
                     marked(both_ways, change.cost_exceeds_noise(), change.cost_change(), colour),
                     noise_cell(comparison, event.format(change.cost_noise)));
}

std::string share_cells(const Change& change, bool colour) {
  const std::string points = fmt::format("{:+7.2f}", change.share_change());
  return fmt::format("{:6.2f}% {:6.2f}% {}", change.share_before, change.share_after,
                     marked(points, change.share_exceeds_noise(), change.share_change(), colour));
}

// " (5 runs, 1,200 samples)".
std::string side_size(const Comparison& comparison, uint32_t side) {
  const uint32_t runs = comparison.runs[side];
  const Cost& cost = side == kOldSource ? comparison.total.before : comparison.total.after;
  std::vector<std::string> parts;
  if (comparison.has_spread()) parts.push_back(fmt::format("{} run{}", runs, runs == 1 ? "" : "s"));
  if (cost.samples) parts.push_back(format_count(cost.samples) + " samples");
  return parts.empty() ? "" : fmt::format(" ({})", join(parts, ", "));
}

bool is_hidden(const Change& change, const ComparisonStyle& style) {
  if (change.cost_exceeds_noise() || change.share_exceeds_noise()) return false;
  return std::max(change.share_before, change.share_after) < style.percent_limit;
}

void print_heading(const profile::Profile& profile, const Comparison& comparison, bool children, Output& out) {
  out.print("# Event '{}', {} cost{}. A * marks a change that exceeds {}.\n",
            printable(profile.events()[comparison.event].name), children ? "children" : "self",
            comparison.has_spread() ? " of the mean run" : "",
            comparison.has_spread() ? "the spread between runs" : "sampling noise");
  out.print("# Old: {}{}\n", printable(profile.sources()[kOldSource].name), side_size(comparison, kOldSource));
  out.print("# New: {}{}\n", printable(profile.sources()[kNewSource].name), side_size(comparison, kNewSource));
  out.print("#\n# {:>7} {:>7} {:>7}   {:>9} {:>9} {:>18}  {}  Symbol\n", "Old", "New", "Points", "Old cost", "New cost",
            "Change", noise_cell(comparison, "Noise"));
}

void print_comparison(const profile::Profile& profile, const Comparison& comparison, const ComparisonStyle& style,
                      Output& out) {
  const auto costs = [&](const Change& change) {
    return cost_cells(profile.events()[comparison.event], comparison, change, style.colour);
  };
  print_heading(profile, comparison, style.children, out);
  out.print("{:28}{}  (total)\n", "", costs(comparison.total));
  if (const std::optional<Change>& scattered = comparison.scattered)
    out.print("  {} {}  ({})\n", share_cells(*scattered, style.colour), costs(*scattered), scattered->label.name);
  size_t hidden = 0;
  for (const Change& change : comparison.functions) {
    if (is_hidden(change, style)) {
      ++hidden;
      continue;
    }
    out.print("  {} {}  [{}] {}\n", share_cells(change, style.colour), costs(change), letter_of(change),
              printable(change.label.name));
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
  json.field("old_runs", comparison.runs[kOldSource]).field("new_runs", comparison.runs[kNewSource]);
  json.key("total").begin_object();
  write_change(json, comparison.total, regressions);
  json.end_object();
  if (comparison.scattered) {
    json.key("small_functions").begin_object();
    write_change(json, *comparison.scattered, regressions);
    json.end_object();
  }
  json.key("functions").begin_array();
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
  for (const Comparison& comparison : comparisons)
    events.push_back({comparison.event, comparison.deviations, comparison.total_deviations});
  std::string title = profile.sources()[kOldSource].name + " → " + profile.sources()[kNewSource].name;
  flamegraph::write_differential_page(profile, tree, std::move(title), events, out);
}

}  // namespace sonde::diff
