#include <algorithm>

#include "call_graph.h"
#include "sonde/base/text.h"
#include "sonde/report/table.h"
#include "sonde/symbols/object.h"

namespace sonde::report {
namespace {

using profile::SortKey;

void write_runtime_kind(const replay::Function& function, JsonWriter& json) {
  if (function.object->is_source())
    json.field("kind", function.kind == replay::FrameKind::kInterpreted ? "interpreted" : "JIT");
}

// Only wall-clock and off-CPU time have these fields.
void write_seconds(const profile::Histogram& histogram, std::string_view key, uint64_t period, JsonWriter& json) {
  if (histogram.profile().events()[histogram.options().event].has_intervals())
    json.field(key, static_cast<double>(period) / kNanosPerSecond);
}

void write_calls(const profile::Histogram& histogram, const profile::CallNode& parent, JsonWriter& json) {
  json.key("calls").begin_array();
  for (const profile::CallNode& node : parent.children) {
    const replay::Function& function = histogram.profile().frames().function_of(node.frame);
    json.begin_object().field("symbol", function.name).field("dso", function.object->name());
    if (function.inlined()) json.field("inlined", true);
    write_runtime_kind(function, json);
    json.field("percent", percent_of(node.total.period, histogram.total().period));
    json.field("period", node.total.period).field("samples", node.total.samples);
    write_calls(histogram, node, json);
    json.end_object();
  }
  json.end_array();
}

void write_keys(const profile::Histogram& histogram, const profile::Row& row, JsonWriter& json) {
  const profile::Context& context = histogram.profile().contexts()[row.context];
  const replay::Frames& frames = histogram.profile().frames();
  const auto& keys = histogram.options().keys;
  for (size_t index = 0; index < keys.size(); ++index) {
    json.key(profile::sort_key_name(keys[index]));
    switch (keys[index]) {
      case SortKey::kPid:
      case SortKey::kTid:
        json.value(context.tid);
        break;
      case SortKey::kTgid:
        json.value(context.pid);
        break;
      case SortKey::kCpu:
        if (context.cpu < 0)
          json.null();
        else
          json.value(context.cpu);
        break;
      default:
        json.value(row.cells[index]);
    }
    if (keys[index] != SortKey::kSymbol) continue;
    const replay::Function& function = frames.function_of(row.frame);
    json.field("kernel", frames[row.frame].kernel)
        .field("inlined", function.inlined())
        .field("resolved", function.resolved());
    write_runtime_kind(function, json);
  }
}

}  // namespace

void write_report_json(const profile::Histogram& histogram, const ReportStyle& style, JsonWriter& json) {
  const profile::Totals total = histogram.total();
  json.begin_object().field("name", histogram.profile().events()[histogram.options().event].name);
  json.field("samples", total.samples).field("period", total.period);
  write_seconds(histogram, "seconds", total.period, json);
  json.key("rows").begin_array();
  for (size_t index = 0, count = rows_shown(histogram, style); index < count; ++index) {
    const profile::Row& row = histogram.rows()[index];
    json.begin_object();
    write_keys(histogram, row, json);
    json.field("samples", row.samples)
        .field("self_period", row.self)
        .field("self_percent", percent_of(row.self, total.period));
    write_seconds(histogram, "self_seconds", row.self, json);
    if (histogram.options().children) {
      json.field("children_period", row.children).field("children_percent", percent_of(row.children, total.period));
      write_seconds(histogram, "children_seconds", row.children, json);
    }
    if (style.graph.layout != CallGraphStyle::Layout::kNone)
      write_calls(
          histogram,
          histogram.call_tree(index, style.graph.order_for(histogram), least_period_shown(histogram, style.graph)),
          json);
    json.end_object();
  }
  json.end_array().end_object();
}

}  // namespace sonde::report
