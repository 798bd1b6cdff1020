#include "sonde/stat/print.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::counting {
namespace {

constexpr std::string_view kInstructionsPerCycle = "insn per cycle";
constexpr std::string_view kShareMark = "% ";
constexpr size_t kDigitsPerGroup = 3;
constexpr int kJsonDecimals = 6;
constexpr int kNanosecondDecimals = 9;

std::string value_text(const Count& count, int decimals, bool group_digits) {
  if (!count.supported) return "<not supported>";
  if (!count.counted()) return "<not counted>";
  std::string text = fmt::format("{:.{}f}", count.value.mean() * count.scale, decimals);
  if (!group_digits) return text;
  for (size_t end = std::min(text.find('.'), text.size()); end > kDigitsPerGroup; end -= kDigitsPerGroup)
    text.insert(end - kDigitsPerGroup, ",");
  return text;
}

int decimals_of(const Count& count) { return count.scale == std::floor(count.scale) ? 0 : 2; }

struct MetricText {
  std::string value;
  std::string unit;
  bool is_share = false;
};

MetricText metric_text(const std::optional<Metric>& metric) {
  if (!metric) return {};
  if (metric->unit.starts_with(kShareMark))
    return {fmt::format("{:.2f}", metric->value), metric->unit.substr(kShareMark.size()), true};
  return {fmt::format("{:.{}f}", metric->value, metric->unit == kInstructionsPerCycle ? 2 : 3), metric->unit};
}

struct PlaceStyle {
  std::string_view word;
  size_t width;
  bool has_cpus;
};

PlaceStyle place_style(Aggregation aggregation) {
  // In the order of the enum.
  constexpr PlaceStyle kStyles[] = {{"", 0, false},     {"cpu", 10, false},  {"thread", 24, false},
                                    {"core", 18, true}, {"cache", 22, true}, {"cluster", 20, true},
                                    {"die", 12, true},  {"socket", 6, true}, {"node", 6, true}};
  return kStyles[static_cast<size_t>(aggregation)];
}

std::string place_name(const Table& table, const Count& count) {
  return (table.aggregation == Aggregation::kCpu ? "CPU" : "") + printable(count.place);
}

std::string place_columns(const Table& table, const Count& count) {
  constexpr size_t kCommWidth = 16;
  const PlaceStyle style = place_style(table.aggregation);
  if (style.word.empty()) return "";
  std::string name = place_name(table, count);
  // The dashes line up.
  if (table.aggregation == Aggregation::kThread)
    name.insert(0, kCommWidth - std::min(kCommWidth, name.rfind('-')), ' ');
  return fmt::format("{:<{}} {}", name, style.width, style.has_cpus ? fmt::format("{:4} ", count.place_cpus) : "");
}

// Under each event, the busiest thread comes first.
std::vector<const Count*> counts_to_print(const Table& table, const Style& style) {
  std::vector<const Count*> counts;
  for (const Count& count : table.counts)
    if (!style.hides_idle_threads || count.value.mean() > 0) counts.push_back(&count);
  if (table.aggregation != Aggregation::kThread) return counts;
  for (auto first = counts.begin(); first != counts.end();) {
    const auto last =
        std::find_if(first, counts.end(), [&](const Count* count) { return count->event != (*first)->event; });
    std::stable_sort(first, last, [](const Count* a, const Count* b) { return a->value.mean() > b->value.mean(); });
    first = last;
  }
  return counts;
}

void print_text_line(const Table& table, const Count& count, const Style& style, Output& out) {
  size_t unit_width = 0;
  for (const Count& other : table.counts) unit_width = std::max(unit_width, other.unit.size());
  std::string line = table.timestamp ? fmt::format("{:16.9f} ", *table.timestamp) : "";
  line += place_columns(table, count);
  line += fmt::format("{:>18} {:<{}} {:<32}", value_text(count, decimals_of(count), style.group_digits),
                      printable(count.unit), unit_width, printable(count.event));
  if (!count.cgroup.empty()) line += ' ' + printable(count.cgroup);
  const MetricText metric = metric_text(table.metric(count));
  std::string figure = metric.value;
  if (metric.is_share) figure += '%';
  if (metric.unit == kInstructionsPerCycle) figure += ' ';  // it has a decimal fewer than the rest
  line += fmt::format("{:<35}", metric.unit.empty() ? "" : fmt::format(" # {:>8} {}", figure, metric.unit));
  if (count.value.error_percent() > 0) line += fmt::format("  ( +-{:6.2f}% )", count.value.error_percent());
  if (count.running.mean() < count.enabled.mean()) line += fmt::format("  ({:.2f}%)", count.running_percent());
  out.print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

void print_separated_line(const Table& table, const Count& count, const Style& style, Output& out) {
  // Like perf, this leaves a name such as cpu/event=1,umask=2/ unquoted: such events need another separator.
  std::vector<std::string> fields;
  if (table.timestamp) fields.push_back(fmt::format("{:16.9f}", *table.timestamp));
  if (!table.timestamp && style.marks_summary) fields.push_back(fmt::format("{:>16}", "summary"));
  if (table.aggregation != Aggregation::kGlobal) fields.push_back(place_name(table, count));
  if (place_style(table.aggregation).has_cpus) fields.push_back(std::to_string(count.place_cpus));
  fields.insert(fields.end(),
                {value_text(count, decimals_of(count), false), printable(count.unit), printable(count.event)});
  if (std::any_of(table.counts.begin(), table.counts.end(), [](const Count& any) { return !any.cgroup.empty(); }))
    fields.push_back(printable(count.cgroup));
  if (table.elapsed.runs() > 1) fields.push_back(fmt::format("{:.2f}%", count.value.error_percent()));
  const MetricText metric = metric_text(table.metric(count));
  fields.insert(fields.end(), {fmt::format("{:.0f}", count.running.mean()),
                               fmt::format("{:.2f}", count.running_percent()), metric.value, metric.unit});
  out.print("{}\n", join(fields, style.separator));
}

void print_json_line(const Table& table, const Count& count, Output& out) {
  out.write("{");
  if (table.timestamp) out.print("\"interval\" : {:.9f}, ", *table.timestamp);
  const PlaceStyle place = place_style(table.aggregation);
  if (!place.word.empty()) out.print("\"{}\" : {}, ", place.word, json_string(count.place));
  if (place.has_cpus) out.print("\"aggregate-number\" : {}, ", count.place_cpus);
  out.print(R"("counter-value" : "{}", "unit" : {}, "event" : {}, )", value_text(count, kJsonDecimals, false),
            json_string(count.unit), json_string(count.event));
  if (!count.cgroup.empty()) out.print("\"cgroup\" : {}, ", json_string(count.cgroup));
  if (table.elapsed.runs() > 1) out.print("\"variance\" : {:.2f}, ", count.value.error_percent());
  const std::optional<Metric> metric = table.metric(count);
  out.print(R"("event-runtime" : {:.0f}, "pcnt-running" : {:.2f}, "metric-value" : {:.6f}, "metric-unit" : {}}})",
            count.running.mean(), count.running_percent(), metric ? metric->value : 0.0,
            json_string(metric_text(metric).unit));
  out.write("\n");
}

// As many as show three digits of the error.
int decimals_for_error(double error) {
  if (error <= 0) return kNanosecondDecimals;
  const int magnitude = static_cast<int>(std::floor(std::log10(error)));
  return std::clamp(2 - magnitude, 0, kNanosecondDecimals);
}

// A bar is longer the further its run is from the mean.
void print_runs(const Table& table, int decimals, Output& out) {
  constexpr double kPercentPerMark = 5, kMostMarks = 100;
  out.write("\n           # Table of individual measurements:\n");
  for (const double seconds : table.elapsed_by_run) {
    const double offset = seconds - table.elapsed.mean();
    const auto marks =
        static_cast<size_t>(std::min(std::abs(100 * offset / seconds) / kPercentPerMark, kMostMarks)) + 1;
    out.print(" {:17.{}f} ({:+.{}f}) {}\n", seconds, decimals, offset, decimals, std::string(marks, '#'));
  }
  out.write("\n           # Final result:");
}

void print_times(const Table& table, const Style& style, Output& out) {
  const Spread& elapsed = table.elapsed;
  if (elapsed.runs() > 1) {
    const int decimals = decimals_for_error(elapsed.error());
    if (style.lists_runs) print_runs(table, decimals, out);
    out.print("\n {:17.{}f} +- {:.{}f} seconds time elapsed  ( +-{:6.2f}% )\n\n", elapsed.mean(), decimals,
              elapsed.error(), decimals, elapsed.error_percent());
    return;
  }
  out.print("\n {:17.9f} seconds time elapsed\n\n", elapsed.mean());
  if (table.user && table.system)
    out.print(" {:17.9f} seconds user\n {:17.9f} seconds sys\n\n", table.user->mean(), table.system->mean());
}

}  // namespace

void print_table(const Table& table, const Style& style, Output& out) {
  const bool is_framed = style.format == Style::Format::kText && !table.timestamp;
  if (is_framed)
    out.print("\n Performance counter stats for {}{}:\n\n", printable(style.title),
              table.elapsed.runs() > 1 ? fmt::format(" ({} runs)", table.elapsed.runs()) : "");
  for (const Count* count : counts_to_print(table, style)) {
    if (style.format == Style::Format::kText) print_text_line(table, *count, style, out);
    if (style.format == Style::Format::kSeparated) print_separated_line(table, *count, style, out);
    if (style.format == Style::Format::kJson) print_json_line(table, *count, out);
  }
  if (is_framed) print_times(table, style, out);
}

void print_interval_heading(Aggregation aggregation, const Style& style, Output& out) {
  if (style.format != Style::Format::kText) return;
  const PlaceStyle place = place_style(aggregation);
  std::string_view word = aggregation == Aggregation::kCpu ? "CPU" : place.word;
  if (aggregation == Aggregation::kThread) word = "comm-pid";
  const std::string columns =
      word.empty() ? "" : fmt::format("{:<{}} {}", word, place.width, place.has_cpus ? "cpus " : "");
  out.print("#           time {}            counts unit events\n", columns);
}

}  // namespace sonde::counting
