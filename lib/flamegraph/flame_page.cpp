// The page's facts and names are JSON, and its tree and samples are packed. page/model.js reads both.
#include "packed_samples.h"
#include "palette.h"
#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/html/page.h"
#include "writers.h"

namespace sonde::embedded {
std::string_view flame_html();
std::string_view flame_css();
std::string_view flame_dom_js();
std::string_view flame_names_js();
std::string_view flame_figures_js();
std::string_view flame_waits_js();
std::string_view flame_model_js();
std::string_view flame_trees_js();
std::string_view flame_threads_js();
std::string_view flame_state_js();
std::string_view flame_search_js();
std::string_view flame_changes_js();
std::string_view flame_layout_js();
std::string_view flame_graph_js();
std::string_view flame_strip_js();
std::string_view flame_tooltip_js();
std::string_view flame_captions_js();
std::string_view flame_controls_js();
std::string_view flame_columns_js();
std::string_view flame_rows_js();
std::string_view flame_table_js();
std::string_view flame_main_js();
}  // namespace sonde::embedded

namespace sonde::flamegraph {
namespace {

std::vector<std::string_view> page_modules() {
  using namespace embedded;
  return {html::location_module(), flame_dom_js(),      flame_names_js(),   flame_figures_js(), flame_waits_js(),
          flame_model_js(),        flame_trees_js(),    flame_threads_js(), flame_state_js(),   flame_search_js(),
          flame_changes_js(),      flame_layout_js(),   flame_graph_js(),   flame_strip_js(),   flame_tooltip_js(),
          flame_captions_js(),     flame_controls_js(), flame_columns_js(), flame_rows_js(),    flame_table_js(),
          flame_main_js()};
}

void write_layout(const profile::Profile& profile, const FlameTree& tree, const PackedSamples& packed,
                  JsonWriter& json) {
  json.field("nodes", tree.size()).field("entries", profile.buckets().size()).field("cells", packed.cells);
  json.field("slices", packed.slices).field("sliceNanos", packed.slice_nanos);
  json.key("series").begin_array();
  for (const PackedSamples::Series& series : packed.series)
    json.begin_array().value(series.event).value(series.thread).value(series.usual_period).end_array();
  json.end_array();
}

void write_events(const profile::Profile& profile, std::span<const ComparedEvent> compared, JsonWriter& json) {
  std::vector<ComparedEvent> shown(compared.begin(), compared.end());
  if (compared.empty())
    for (uint32_t event = 0; event < profile.events().size(); ++event) shown.push_back({event, 0, 0});
  json.key("events").begin_array();
  for (const auto& [id, deviations, total_deviations] : shown) {
    const profile::Event& event = profile.events()[id];
    json.begin_object().field("id", id).field("name", printable(event.name));
    json.field("nanos", event.in_nanos()).field("hasWaits", event.has_intervals());
    json.field("onlyWaits", event.unit == profile::Event::Unit::kOffCpuNanos)
        .field("deviations", deviations)
        .field("totalDeviations", total_deviations)
        .end_object();
  }
  json.end_array();
}

void write_sources_and_threads(const profile::Profile& profile, const PackedSamples& packed, JsonWriter& json) {
  json.key("sources").begin_array();
  for (const profile::Source& source : profile.sources()) {
    json.begin_object().field("name", printable(source.name)).field("host", printable(source.host));
    json.field("duration", source.duration_nanos).end_object();
  }
  json.end_array().key("threads").begin_array();
  for (const profile::Context& thread : packed.threads) {
    json.begin_object().field("source", thread.source).field("pid", thread.pid).field("tid", thread.tid);
    json.field("comm", printable(profile.text(thread.comm))).end_object();
  }
  json.end_array();
}

void write_labels(const FlameTree& tree, JsonWriter& json) {
  json.key("kinds").begin_array();
  for (const CodeKind kind : kCodeKinds)
    json.begin_object().field("name", kind_name(kind)).field("colour", kind_colour(kind)).end_object();
  constexpr uint32_t kWaitingKindNumber = std::size(kCodeKinds);
  json.begin_object().field("name", kWaitingName).field("colour", waiting_colour()).end_object();
  json.end_array().key("labels").begin_array();
  for (const Label& label : tree.labels()) {
    json.begin_array().value(printable(label.name)).value(printable(label.module));
    json.value(is_waiting(label) ? kWaitingKindNumber : kind_number(label.kind)).value(frame_colour(label)).end_array();
  }
  json.end_array();
}

void write_notices(const profile::Profile& profile, JsonWriter& json) {
  json.key("notices").begin_array();
  for (const Notice& notice : profile.notices()) {
    if (notice.is_minor) continue;
    json.begin_object().field("message", printable(notice.message)).field("hint", printable(notice.hint));
    json.field("warning", notice.is_warning).end_object();
  }
  json.end_array();
}

}  // namespace

void write_flame_page(const profile::Profile& profile, const FlameTree& tree, const FlameOptions& options,
                      std::span<const ComparedEvent> compared, Output& out) {
  const PackedSamples packed = pack_samples(profile, tree);
  const auto write_data = [&](Output& data) {
    JsonWriter json(data);
    json.begin_object().field("differential", !compared.empty()).field("firstEvent", options.event);
    write_layout(profile, tree, packed, json);
    write_events(profile, compared, json);
    write_sources_and_threads(profile, packed, json);
    write_labels(tree, json);
    write_notices(profile, json);
    json.end_object();
  };
  html::write_page(embedded::flame_html(),
                   {html::text_slot("title", options.title),
                    html::source_slot("style", embedded::flame_css()),
                    {"data", write_data},
                    html::base64_slot("samples", packed.bytes),
                    html::modules_slot("script", page_modules())},
                   out);
}

}  // namespace sonde::flamegraph
