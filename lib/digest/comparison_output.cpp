#include "sonde/digest/comparison_output.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"

namespace sonde::digest {
namespace {

std::string marked(std::string_view text, int width, bool real, double change, bool colour) {
  std::string cell = fmt::format("{:>{}} {}", text, width, real ? '*' : ' ');
  return real && colour ? fmt::format("\x1b[{}m{}\x1b[m", change > 0 ? 31 : 32, cell) : cell;
}

std::string cost_cells(const Event& event, const Change& change, bool colour) {
  const std::string difference = (change.cost_change() > 0 ? "+" : "") + event.format(change.cost_change());
  return fmt::format("{:>9} {:>9} {}", event.format(change.before.period), event.format(change.after.period),
                     marked(fmt::format("{:>9} {:>8}", difference, relative_change(change)), 18,
                            change.cost_exceeds_noise(), change.cost_change(), colour));
}

void print_comparison(const Digest& digest, const Comparison& comparison, const ComparisonStyle& style, Output& out) {
  const Event& event = digest.events[comparison.event];
  const Change& total = comparison.total;
  out.print("# Event '{}', {} cost. A * marks a change that exceeds sampling noise.\n", printable(event.name),
            style.children ? "children" : "self");
  out.print("# Old: {} ({} samples)\n# New: {} ({} samples)\n#\n", printable(digest.sources[0].name),
            format_count(total.before.samples), printable(digest.sources[1].name), format_count(total.after.samples));
  out.print("# {:>7} {:>7} {:>7}   {:>9} {:>9} {:>18}    Symbol\n", "Old", "New", "Points", "Old cost", "New cost",
            "Change");
  out.print("{:28}{}  (total)\n", "", cost_cells(event, total, style.colour));
  size_t hidden = 0;
  for (const Change& change : comparison.functions) {
    if (std::max(change.share_before, change.share_after) < style.percent_limit && !change.cost_exceeds_noise() &&
        !change.share_exceeds_noise()) {
      ++hidden;
      continue;
    }
    out.print("  {:6.2f}% {:6.2f}% {} {}  [{}] {}\n", change.share_before, change.share_after,
              marked(fmt::format("{:+.2f}", change.share_change()), 7, change.share_exceeds_noise(),
                     change.share_change(), style.colour),
              cost_cells(event, change, style.colour), change.label.kind == CodeKind::kKernel ? 'k' : '.',
              printable(change.label.name));
  }
  if (hidden) out.print("# {} more under {}%: --percent-limit 0 shows them\n", hidden, style.percent_limit);
}

void write_change(JsonWriter& json, const Change& change, bool regression) {
  json.key("old").begin_object().field("cost", change.before.period).field("samples", change.before.samples);
  json.field("share", change.share_before).end_object();
  json.key("new").begin_object().field("cost", change.after.period).field("samples", change.after.samples);
  json.field("share", change.share_after).end_object();
  json.field("cost_change", static_cast<int64_t>(change.after.period - change.before.period));
  json.field("cost_change_percent", 100 * change.cost_change() / change.before.period);
  json.field("cost_noise", change.cost_noise).field("cost_exceeds_noise", change.cost_exceeds_noise());
  json.field("share_change", change.share_change()).field("share_noise", change.share_noise);
  json.field("share_exceeds_noise", change.share_exceeds_noise()).field("regression", regression);
}

}  // namespace

std::string relative_change(const Change& change) {
  if (!change.before.period) return change.after.period ? "new" : "";
  if (!change.after.period) return "gone";
  return fmt::format("{:+.1f}%", 100 * change.cost_change() / change.before.period);
}

void print_comparisons(const Digest& digest, std::span<const Comparison> comparisons, const ComparisonStyle& style,
                       Output& out) {
  for (const Comparison& comparison : comparisons) {
    if (&comparison != comparisons.data()) out.write("\n");
    print_comparison(digest, comparison, style, out);
  }
}

void write_comparisons_json(const Digest& digest, std::span<const Comparison> comparisons, const ComparisonStyle& style,
                            Output& out) {
  JsonWriter json(out);
  json.begin_object().field("version", 1).field("old", digest.sources[0].name).field("new", digest.sources[1].name);
  json.field("children", style.children).key("events").begin_array();
  bool failed = false;
  for (const Comparison& comparison : comparisons) {
    const Event& event = digest.events[comparison.event];
    const auto regressions =
        style.fail_above ? comparison.regressions(*style.fail_above) : std::vector<const Change*>();
    const auto regressed = [&](const Change& c) { return std::count(regressions.begin(), regressions.end(), &c) > 0; };
    failed |= !regressions.empty();
    json.begin_object().field("event", event.name).field("unit", event.in_nanos() ? "nanoseconds" : "count");
    write_change(json.key("total").begin_object(), comparison.total, regressed(comparison.total));
    json.end_object().key("functions").begin_array();
    for (const Change& change : comparison.functions) {
      json.begin_object().field("symbol", change.label.name).field("dso", change.label.module);
      write_change(json.field("kernel", change.label.kind == CodeKind::kKernel), change, regressed(change));
      json.end_object();
    }
    json.end_array().end_object();
  }
  json.end_array().field("failed", failed).key("warnings").begin_array();
  for (const perfdata::Notice& notice : digest.notices)
    if (notice.is_warning) json.value(notice.message);
  json.end_array().end_object();
  out.write("\n");
}

}  // namespace sonde::digest
