// The page: the viewer, the timeline in the form that viewer/data.js reads, and the ftrace text for other tools.
#include <algorithm>
#include <optional>
#include <tuple>

#include "embedded_text.h"
#include "sonde/base/compression.h"
#include "sonde/base/json.h"
#include "sonde/html/packed.h"
#include "sonde/html/page.h"
#include "sonde/timeline/model.h"
#include "sonde/timeline/write.h"

namespace sonde::embedded {
std::string_view timeline_page_html();
std::string_view timeline_style_css();
std::string_view timeline_data_js();
std::string_view timeline_units_js();
std::string_view timeline_view_js();
std::string_view timeline_draw_js();
std::string_view timeline_search_js();
std::string_view timeline_panel_js();
std::string_view timeline_main_js();
}  // namespace sonde::embedded

namespace sonde::timeline {
namespace {

// systrace's own element holds the text as it is, and other tools look for it there. But a browser takes seconds to
// pass over a large one, and an end tag or a comment inside it would change the page, so such text is compressed
// instead.
class EmbeddedText {
 public:
  void add(std::string_view text) {
    if (status_) status_ = append(text);
  }

  // Also gives the first failure of add().
  Status finish() {
    SONDE_TRY(std::move(status_));
    return compressor_ ? pack(*compressor_, {}, Compressor::Then::kFinish) : Status();
  }

  void write(Output& out) const {
    if (compressor_) {
      out.write(kPackedTextTag);
      html::write_base64(packed_, out);
    } else {
      out.print("{} type=\"application/text\">\n", kPlainTextTagStart);
      out.write(plain_);
    }
    out.write("</script>");
  }

 private:
  bool can_stay_plain_with(std::string_view text) const {
    constexpr size_t kLargestPlain = size_t{8} << 20;
    return plain_.size() + text.size() <= kLargestPlain && text.find("</") == std::string_view::npos &&
           text.find("<!") == std::string_view::npos;
  }

  Status append(std::string_view text) {
    if (compressor_) return pack(*compressor_, text, Compressor::Then::kContinue);
    const bool stays_plain = can_stay_plain_with(text);
    plain_ += text;
    if (stays_plain) return {};
    constexpr int kFastestLevel = 1;
    Compressor& compressor = compressor_.emplace(SONDE_TRY(Compressor::create(Codec::kZstd, kFastestLevel)));
    const std::string so_far = std::move(plain_);
    return pack(compressor, so_far, Compressor::Then::kContinue);
  }

  Status pack(Compressor& compressor, std::string_view text, Compressor::Then then) {
    return compressor.write(text, then, [this](std::string_view piece) {
      packed_ += piece;
      return Status();
    });
  }

  std::string plain_, packed_;
  std::optional<Compressor> compressor_;
  Status status_;
};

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
  }
  return "";
}

void write_strings(const StringTable& table, JsonWriter& json) {
  json.begin_array();
  for (const std::string& text : table.strings()) json.value(text);
  json.end_array();
}

// Times are differences, and every number a varint, in one run of bytes beside the JSON that says how many there are.
class PageData {
 public:
  PageData(Trace& trace, const Timeline& timeline) : trace_(trace), timeline_(timeline) {
    origin_ = trace.totals().first_time;
    for (const Track& track : timeline.tracks) {
      for (const Lane& lane : track.lanes)
        if (!lane.empty()) origin_ = std::min(origin_, lane.front().start);
      if (!track.lanes.empty() || !track.points.empty()) tracks_.push_back(&track);
    }
    std::sort(tracks_.begin(), tracks_.end(), [](const Track* a, const Track* b) {
      return std::tie(a->owner, a->id, a->kind, a->name) < std::tie(b->owner, b->id, b->kind, b->name);
    });
  }

  // Packs the numbers as it goes.
  void write_json(Output& out) {
    JsonWriter json(out);
    json.begin_object().field("origin", std::to_string(origin_)).field("duration", trace_.totals().last_time - origin_);
    json.field("events", trace_.totals().events).field("wakeups", timeline_.wakeups.size());
    json.key("warnings").begin_array();
    for (const Notice& warning : shortcomings(trace_)) json.value(warning.message);
    if (trace_.partial_schedule)
      json.value("the trace is filtered, so the times of threads outside the filter may be too long");
    json.end_array().key("names");
    write_strings(timeline_.names, json);
    json.key("tracks").begin_array();
    for (const Track* track : tracks_) write_track(*track, json);
    json.end_array().key("gaps").begin_array();
    for (const Gap& gap : timeline_.gaps)
      json.begin_object()
          .field("cpu", gap.cpu)
          .field("start", gap.start - origin_)
          .field("end", gap.end - origin_)
          .field("lost", gap.lost)
          .end_object();
    json.end_array().end_object();
    pack_wakeups();
  }

  // After write_json().
  std::string_view numbers() const { return numbers_; }

 private:
  void pack(uint64_t number) { html::append_varint(numbers_, number); }

  void write_track(const Track& track, JsonWriter& json) {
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
    json.end_array().key("values").begin_array();
    uint64_t previous = origin_;
    for (const auto& [time, value] : track.points) {
      pack(time - previous);
      json.value(value);
      previous = time;
    }
    json.end_array().end_object();
  }

  void pack_wakeups() {
    uint64_t previous = origin_;
    for (const Wakeup& wakeup : timeline_.wakeups) {
      pack(wakeup.run_time - previous);
      pack(wakeup.run_time - wakeup.time);
      pack(static_cast<uint32_t>(wakeup.waker));
      pack(wakeup.waker_cpu);
      pack(static_cast<uint32_t>(wakeup.wakee));
      pack(wakeup.run_cpu);
      previous = wakeup.run_time;
    }
  }

  Trace& trace_;
  const Timeline& timeline_;
  std::vector<const Track*> tracks_;
  uint64_t origin_ = 0;
  std::string numbers_;
};

std::vector<std::string_view> viewer_modules() {
  using namespace embedded;
  return {timeline_data_js(),   timeline_units_js(), timeline_view_js(), timeline_draw_js(),
          timeline_search_js(), timeline_panel_js(), timeline_main_js()};
}

}  // namespace

Status write_html(Trace& trace, std::string_view title, Output& out) {
  EmbeddedText embedded_text;
  TextWriter text(trace, [&](std::string_view lines) { embedded_text.add(lines); });
  TimelineBuilder builder(trace);
  trace.for_each([&](const Event& event) {
    builder.add(event);
    text.add(event);
  });
  text.flush();
  SONDE_TRY(embedded_text.finish());
  const Timeline timeline = builder.finish();

  PageData data(trace, timeline);
  const auto write_details = [&](Output& page) {
    JsonWriter json(page);
    write_strings(timeline.details, json);
  };
  html::write_page(embedded::timeline_page_html(),
                   {html::text_slot("title", title),
                    html::source_slot("style", embedded::timeline_style_css()),
                    html::modules_slot("script", viewer_modules()),
                    {"timeline", [&](Output& page) { data.write_json(page); }},
                    {"numbers", [&](Output& page) { html::write_base64(data.numbers(), page); }},
                    {"details", write_details},
                    {"trace", [&](Output& page) { embedded_text.write(page); }}},
                   out);
  return {};
}

}  // namespace sonde::timeline
