// The schema is https://www.speedscope.app/file-format-schema.json.
#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/formats/formats.h"
#include "tracks.h"

namespace sonde::formats {
namespace {

void write_speedscope_track(const digest::Digest& digest, const Track& track, JsonWriter& json) {
  json.begin_object().field("type", "sampled").field("name", printable(track.name));
  json.field("unit", digest.events[track.event].in_nanos() ? "nanoseconds" : "none");
  json.field("startValue", 0).field("endValue", track.period).key("samples").begin_array();
  std::vector<uint64_t> weights;
  std::vector<uint32_t> leaf_first;
  digest::StackId previous = profile::kEmptyStack;
  for (const digest::Moment& moment : track.moments) {
    const digest::StackId stack = digest.entries[moment.entry].stack;
    if (std::exchange(previous, stack) != stack) {
      json.begin_array();
      leaf_first.clear();
      for (digest::StackId node = stack; node != profile::kEmptyStack; node = digest.stacks.parent(node))
        leaf_first.push_back(digest.locations[digest.stacks.frame(node)].function);
      std::for_each(leaf_first.rbegin(), leaf_first.rend(), [&](uint32_t function) { json.value(function); });
      json.end_array();
      weights.push_back(0);
    }
    weights.back() += moment.period;
  }
  json.end_array().key("weights").begin_array();
  for (const uint64_t weight : weights) json.value(weight);
  json.end_array().end_object();
}

}  // namespace

void write_speedscope(const digest::Digest& digest, std::string_view producer, Output& out) {
  JsonWriter json(out);
  json.begin_object().field("$schema", "https://www.speedscope.app/file-format-schema.json");
  json.field("exporter", producer).field("name", printable(digest.title())).field("activeProfileIndex", 0);
  json.key("shared").begin_object().key("frames").begin_array();
  for (const digest::Function& function : digest.functions) {
    // speedscope colours and groups frames by file.
    const std::string& file = function.file.empty() ? digest.modules[function.module].name : function.file;
    json.begin_object().field("name", printable(function.name));
    if (!file.empty()) json.field("file", printable(file));
    json.end_object();
  }
  json.end_array().end_object().key("profiles").begin_array();
  for (const Track& track :
       make_tracks(digest, digest.has_moments() && digest.moments.size() <= kMostSpeedscopeMoments))
    write_speedscope_track(digest, track, json);
  json.end_array().end_object();
  out.write("\n");
}

}  // namespace sonde::formats
