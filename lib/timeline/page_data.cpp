#include "page_data.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/html/packed.h"
#include "sonde/timeline/stack_samples.h"
#include "sonde/timeline/write.h"

namespace sonde::timeline {
namespace {

std::string_view owner_name(Track::Owner owner) {
  switch (owner) {
    case Track::Owner::kCpu:
      return "cpu";
    case Track::Owner::kDisk:
      return "disk";
    case Track::Owner::kSystem:
      return "system";
    case Track::Owner::kProcess:
      return "process";
    case Track::Owner::kThread:
      return "thread";
  }
  return "";
}

std::string_view track_kind_name(Track::Kind kind) {
  switch (kind) {
    case Track::Kind::kCpu:
      return "cpu";
    case Track::Kind::kState:
      return "state";
    case Track::Kind::kSpans:
      return "spans";
    case Track::Kind::kCalls:
      return "calls";
    case Track::Kind::kInstants:
      return "instants";
    case Track::Kind::kCounter:
      return "counter";
    case Track::Kind::kSamples:
      return "samples";
  }
  return "";
}

void write_strings(const StringTable& table, JsonWriter& json) {
  json.begin_array();
  for (const std::string& text : table.strings()) json.value(text);
  json.end_array();
}

}  // namespace

PageData::PageData(Trace& trace, const Timeline& timeline)
    : trace_(trace), timeline_(timeline), origin_(timeline.extent.first) {
  for (const Track& track : timeline.tracks)
    if (!track.lanes.empty() || !track.points.empty()) tracks_.push_back(&track);
  std::sort(tracks_.begin(), tracks_.end(), [](const Track* a, const Track* b) {
    return std::tie(a->owner, a->id, a->kind, a->name) < std::tie(b->owner, b->id, b->kind, b->name);
  });
}

void PageData::write_json(Output& out) {
  JsonWriter json(out);
  json.begin_object().field("origin", std::to_string(origin_)).field("duration", timeline_.extent.last - origin_);
  json.field("events", trace_.totals().events).field("wakeups", timeline_.wakeups.size());
  json.key("warnings").begin_array();
  for (const Notice& warning : shortcomings(trace_)) json.value(warning.message);
  if (trace_.partial_schedule)
    json.value("the trace is filtered, so the times of threads outside the filter may be too long");
  json.end_array().key("names");
  write_strings(timeline_.names, json);
  json.key("tracks").begin_array();
  for (const Track* track : tracks_) write_track(*track, json);
  json.end_array();
  write_gaps(timeline_.gaps, json.key("gaps"));
  write_gaps(timeline_.unknown, json.key("unknown"));
  pack_wakeups();
  if (trace_.samples) write_stacks(*trace_.samples, json.key("stacks"));
  json.end_object();
}

void PageData::write_details(Output& out) const {
  JsonWriter json(out);
  write_strings(timeline_.details, json);
}

void PageData::pack(uint64_t number) { html::append_varint(numbers_, number); }

void PageData::write_track(const Track& track, JsonWriter& json) {
  json.begin_object().field("owner", owner_name(track.owner)).field("id", track.id);
  json.field("kind", track_kind_name(track.kind)).field("name", track.name);
  if (track.owner == Track::Owner::kThread || track.owner == Track::Owner::kProcess) {
    const auto id = static_cast<int32_t>(track.id);
    const int32_t pid = track.owner == Track::Owner::kProcess ? id : trace_.task(id).tgid;
    json.field("task", trace_.task(id).name).field("pid", pid).field("process", pid ? trace_.task(pid).name : "");
  }
  json.key("lanes").begin_array();
  for (const Lane& lane : track.lanes) {
    json.value(lane.size());
    uint64_t previous = origin_;
    for (const Slice& slice : lane) {
      pack(slice.start - previous);
      pack(slice.end - slice.start);
      pack(slice.name);
      pack(slice.detail);
      pack(slice.link);
      previous = slice.end;
    }
  }
  for (const uint64_t period : track.periods) pack(period);
  json.end_array().key("values").begin_array();
  uint64_t previous = origin_;
  for (const auto& [time, value] : track.points) {
    pack(time - previous);
    json.value(value);
    previous = time;
  }
  json.end_array().end_object();
}

void PageData::write_gaps(const std::vector<Gap>& gaps, JsonWriter& json) const {
  json.begin_array();
  for (const Gap& gap : gaps) {
    json.begin_object().field("cpu", gap.cpu).field("start", gap.start - origin_).field("end", gap.end - origin_);
    json.field("lost", gap.lost).end_object();
  }
  json.end_array();
}

void PageData::pack_wakeups() {
  uint64_t previous = origin_;
  for (const Wakeup& wakeup : timeline_.wakeups) {
    pack(wakeup.run_time - previous);
    pack(wakeup.run_time - wakeup.time);
    pack(static_cast<uint32_t>(wakeup.waker));
    pack(wakeup.waker_cpu);
    pack(static_cast<uint32_t>(wakeup.wakee));
    pack(wakeup.run_cpu);
    pack(static_cast<uint64_t>(wakeup.cause));
    previous = wakeup.run_time;
  }
}

void PageData::write_stacks(const StackSamples& samples, JsonWriter& json) {
  json.begin_object().field("nodes", samples.nodes().size()).key("labels").begin_array();
  for (const flamegraph::Label& label : samples.labels()) {
    json.begin_object().field("name", printable(label.name)).field("module", printable(label.module));
    json.field("colour", flamegraph::frame_colour(label)).end_object();
  }
  json.end_array().end_object();
  for (const StackSamples::Node& node : samples.nodes()) {
    pack(node.parent);
    pack(node.label);
  }
}

}  // namespace sonde::timeline
