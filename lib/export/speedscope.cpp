// The schema is https://www.speedscope.app/file-format-schema.json.
#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "tables.h"
#include "tracks.h"
#include "writers.h"

namespace sonde::exporters {
namespace {

// Samples in a row that have one stack are written as one.
void write_speedscope_track(const profile::Profile& profile, const CodeTables& code, const Track& track,
                            JsonWriter& json) {
  json.begin_object().field("type", "sampled").field("name", printable(track.name));
  json.field("unit", profile.events()[track.context.event].in_nanos() ? "nanoseconds" : "none");
  json.field("startValue", 0).field("endValue", track.period).key("samples").begin_array();
  std::vector<uint64_t> weights;
  std::vector<uint32_t> leaf_first;
  profile::StackId previous = profile::kEmptyStack;
  for (const profile::Moment& moment : track.moments) {
    const profile::StackId stack = profile.buckets()[moment.bucket].stack;
    if (stack != previous) {
      leaf_first.clear();
      for (profile::StackId node = stack; node != profile::kEmptyStack; node = profile.stacks().parent(node))
        leaf_first.push_back(code.function_at(node));
      json.begin_array();
      for (auto function = leaf_first.rbegin(); function != leaf_first.rend(); ++function) json.value(*function);
      json.end_array();
      weights.push_back(0);
    }
    weights.back() += moment.period;
    previous = stack;
  }
  json.end_array().key("weights").begin_array();
  for (const uint64_t weight : weights) json.value(weight);
  json.end_array().end_object();
}

}  // namespace

void write_speedscope(const profile::Profile& profile, std::string_view producer, Output& out) {
  const CodeTables code(profile);
  JsonWriter json(out);
  json.begin_object().field("$schema", "https://www.speedscope.app/file-format-schema.json");
  json.field("exporter", producer).field("name", printable(profile.title())).field("activeProfileIndex", 0);
  json.key("shared").begin_object().key("frames").begin_array();
  for (const CodeTables::Function& function : code.functions()) {
    // speedscope colours and groups frames by file.
    const CodeTables::Module& module = code.modules()[function.module];
    const std::string file =
        fmt::format("{}{}", module.kind_prefix, function.file.empty() ? module.name : function.file);
    json.begin_object().field("name", printable(function.name));
    if (!file.empty()) json.field("file", printable(file));
    json.end_object();
  }
  json.end_array().end_object().key("profiles").begin_array();
  const bool in_time = !profile.moments().empty() && profile.moments().size() <= kMostSpeedscopeMoments;
  for (const Track& track : make_tracks(profile, in_time)) write_speedscope_track(profile, code, track, json);
  json.end_array().end_object();
  out.write("\n");
}

}  // namespace sonde::exporters
