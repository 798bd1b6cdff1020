#include "packed_samples.h"
#include "palette.h"
#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "sonde/web/flame_graph.h"

namespace sonde::embedded {
std::string_view flame_html();
std::string_view flame_css();
std::string_view flame_dom_js();
std::string_view flame_names_js();
std::string_view flame_figures_js();
std::string_view flame_model_js();
std::string_view flame_trees_js();
std::string_view flame_graph_js();
std::string_view flame_strip_js();
std::string_view flame_table_js();
std::string_view flame_main_js();
}  // namespace sonde::embedded

namespace sonde::web {
namespace {

// Joins the modules, each after those it imports, into one. Their top-level names must differ.
void write_script(Output& out) {
  using namespace embedded;
  for (std::string_view module :
       {flame_dom_js(), flame_names_js(), flame_figures_js(), flame_model_js(), flame_trees_js(), flame_graph_js(),
        flame_strip_js(), flame_table_js(), flame_main_js()}) {
    while (!module.empty())
      if (const std::string_view line = take_until(module, '\n'); !line.starts_with("import ")) out.print("{}\n", line);
  }
}

std::string base64(std::string_view bytes) {
  constexpr char kDigits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* next = text.data();
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t bits = 0;
    for (size_t i = 0; i < count; ++i) bits |= static_cast<unsigned char>(bytes[at + i]) << (16 - 8 * i);
    for (size_t i = 0; i <= count; ++i) *next++ = kDigits[(bits >> (18 - 6 * i)) & 63];
  }
  return text;
}

void write_names(const digest::Digest& digest, const digest::FlameTree& tree, JsonWriter& json) {
  json.key("sources").begin_array();
  for (const digest::Source& source : digest.sources)
    json.begin_object()
        .field("name", printable(source.name))
        .field("host", printable(source.host))
        .field("duration", source.duration_nanos)
        .end_object();
  json.end_array().key("threads").begin_array();
  for (const digest::Thread& thread : digest.threads)
    json.begin_object()
        .field("source", thread.source)
        .field("pid", thread.pid)
        .field("tid", thread.tid)
        .field("comm", printable(thread.comm))
        .end_object();
  json.end_array().key("kinds").begin_array();
  using enum digest::CodeKind;
  for (const digest::CodeKind kind : {kUser, kKernel, kInlined, kJit, kThread})
    json.begin_object().field("name", digest::kind_name(kind)).field("colour", kind_colour(kind)).end_object();
  json.end_array().key("labels").begin_array();
  for (const digest::Label& label : tree.labels())
    json.begin_array()
        .value(printable(label.name))
        .value(printable(label.module))
        .value(static_cast<int>(label.kind))
        .value(frame_colour(label))
        .end_array();
  json.end_array().key("notices").begin_array();
  for (const perfdata::Notice& notice : digest.notices)
    json.begin_object()
        .field("message", printable(notice.message))
        .field("hint", printable(notice.hint))
        .field("warning", notice.is_warning)
        .end_object();
  json.end_array();
}

void write_events(const digest::Digest& digest, std::span<const digest::Comparison> comparisons, JsonWriter& json) {
  const auto write = [&](uint32_t id, double deviations) {
    json.begin_object().field("id", id).field("name", printable(digest.events[id].name));
    json.field("nanos", digest.events[id].in_nanos()).field("deviations", deviations).end_object();
  };
  json.key("events").begin_array();
  for (const digest::Comparison& comparison : comparisons) write(comparison.event, comparison.deviations);
  for (uint32_t id = 0; comparisons.empty() && id < digest.events.size(); ++id) write(id, 0);
  json.end_array();
}

}  // namespace

void write_flame_page(const digest::Digest& digest, const digest::FlameTree& tree, const FlameOptions& options,
                      std::span<const digest::Comparison> comparisons, Output& out) {
  const PackedSamples packed = pack_samples(digest, tree);
  const auto write_data = [&] {
    JsonWriter json(out);
    json.begin_object().field("differential", !comparisons.empty()).field("firstEvent", options.event);
    json.field("totalDeviations", digest::noise_deviations(1));
    json.field("nodes", tree.size()).field("entries", digest.entries.size()).field("cells", packed.cells);
    json.field("slices", packed.slices).field("sliceNanos", packed.slice_nanos).key("series").begin_array();
    for (const PackedSamples::Series& series : packed.series)
      json.begin_array().value(series.event).value(series.thread).value(series.usual_period).end_array();
    json.end_array();
    write_events(digest, comparisons, json);
    write_names(digest, tree, json);
    json.end_object();
  };
  // The template's slots are @name@.
  for (std::string_view rest = embedded::flame_html(); !rest.empty();) {
    out.write(take_until(rest, '@'));
    const std::string_view slot = take_until(rest, '@');
    if (slot == "title") out.write(html_text(options.title));
    if (slot == "style") out.write(embedded::flame_css());
    if (slot == "data") write_data();
    if (slot == "samples") out.write(base64(packed.bytes));
    if (slot == "script") write_script(out);
  }
}

}  // namespace sonde::web
