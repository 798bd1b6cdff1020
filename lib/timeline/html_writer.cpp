// The page: the viewer, the timeline in the form that viewer/data.js reads, and the ftrace text for other tools.
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

#include "packing.h"
#include "sonde/base/escape.h"
#include "sonde/base/json.h"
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
    constexpr size_t kLargestPlain = size_t{8} << 20;
    if (!compressor_ && (plain_.size() + text.size() > kLargestPlain || text.find("</") != std::string_view::npos ||
                         text.find("<!") != std::string_view::npos)) {
      compressor_.reset(ZSTD_createCCtx());
      if (!compressor_) throw std::bad_alloc();
      ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
      compress(std::exchange(plain_, {}), ZSTD_e_continue);
    }
    compressor_ ? compress(text, ZSTD_e_continue) : void(plain_ += text);
  }

  void write(Output& out) {
    if (compressor_) compress({}, ZSTD_e_end);
    out.write(compressor_ ? kPackedTextTag : "<script class=\"trace-data\" type=\"application/text\">\n");
    compressor_ ? out.write(to_base64(packed_)) : out.write(plain_);
    out.write("</script>\n");
  }

 private:
  void compress(std::string_view text, ZSTD_EndDirective mode) {
    std::array<char, size_t{32} << 10> block;
    ZSTD_inBuffer input{text.data(), text.size(), 0};
    for (size_t waiting = 1; input.pos < input.size || (mode == ZSTD_e_end && waiting != 0);) {
      ZSTD_outBuffer output{block.data(), block.size(), 0};
      waiting = ZSTD_compressStream2(compressor_.get(), &output, &input, mode);
      if (ZSTD_isError(waiting)) throw std::bad_alloc();
      packed_.append(block.data(), output.pos);
    }
  }

  std::string plain_, packed_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{nullptr, ZSTD_freeCCtx};
};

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

  void write(Output& out) {
    out.write(R"(<script id="timeline" type="application/json">)");
    JsonWriter json(out);
    json.begin_object().field("origin", std::to_string(origin_)).field("duration", trace_.totals().last_time - origin_);
    json.field("events", trace_.totals().events).field("wakeups", timeline_.wakeups.size());
    json.key("warnings").begin_array();
    for (const Warning& warning : shortcomings(trace_)) json.value(warning.message);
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
    out.write("</script>\n<script id=\"numbers\" type=\"application/octet-stream;base64\">");
    out.write(to_base64(numbers_));
    out.write("</script>\n<script id=\"details\" type=\"application/json\">");
    JsonWriter details(out);
    write_strings(timeline_.details, details);
    out.write("</script>\n");
  }

 private:
  static void write_strings(const StringTable& table, JsonWriter& json) {
    json.begin_array();
    for (const std::string& text : table.strings()) json.value(text);
    json.end_array();
  }

  void pack(uint64_t number) {
    for (; number >= 0x80; number >>= 7) numbers_ += static_cast<char>(number | 0x80);
    numbers_ += static_cast<char>(number);
  }

  void write_track(const Track& track, JsonWriter& json) {
    constexpr std::string_view kOwners[] = {"cpu", "disk", "system", "process", "thread"};
    constexpr std::string_view kKinds[] = {"cpu", "state", "spans", "calls", "instants", "counter"};
    json.begin_object().field("owner", kOwners[static_cast<size_t>(track.owner)]).field("id", track.id);
    json.field("kind", kKinds[static_cast<size_t>(track.kind)]).field("name", track.name);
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
        pack(slice.start - std::exchange(previous, slice.end));
        for (const uint64_t number :
             {slice.end - slice.start, uint64_t{slice.name}, uint64_t{slice.detail}, uint64_t{slice.link}})
          pack(number);
      }
    }
    json.end_array().key("values").begin_array();
    uint64_t previous = origin_;
    for (const auto& [time, value] : track.points) {
      pack(time - std::exchange(previous, time));
      json.value(value);
    }
    json.end_array().end_object();
  }

  void pack_wakeups() {
    uint64_t previous = origin_;
    for (const Wakeup& wakeup : timeline_.wakeups) {
      pack(wakeup.run_time - std::exchange(previous, wakeup.run_time));
      pack(wakeup.run_time - wakeup.time);
      for (const uint32_t number :
           {static_cast<uint32_t>(wakeup.waker), wakeup.waker_cpu, static_cast<uint32_t>(wakeup.wakee), wakeup.run_cpu})
        pack(number);
    }
  }

  Trace& trace_;
  const Timeline& timeline_;
  std::vector<const Track*> tracks_;
  uint64_t origin_ = 0;
  std::string numbers_;
};

// One file can hold only one module, so they are joined in the order of their imports, which then have no work to do.
void write_viewer_script(Output& out) {
  using namespace embedded;
  out.write("<script type=\"module\">\n");
  for (std::string_view source : {timeline_data_js(), timeline_units_js(), timeline_view_js(), timeline_draw_js(),
                                  timeline_search_js(), timeline_panel_js(), timeline_main_js()})
    while (!source.empty()) {
      const std::string_view line = source.substr(0, std::min(source.find('\n'), source.size() - 1) + 1);
      source.remove_prefix(line.size());
      if (!line.starts_with("import ")) out.write(line);
    }
  out.write("</script>\n");
}

}  // namespace

void write_html(Trace& trace, std::string_view title, Output& out) {
  EmbeddedText embedded_text;
  TextWriter text(trace, [&](std::string_view lines) { embedded_text.add(lines); });
  TimelineBuilder builder(trace);
  trace.for_each([&](const Event& event) {
    builder.add(event);
    text.add(event);
  });
  text.flush();
  const Timeline timeline = builder.finish();

  out.write(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n");
  out.print("<title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n{}", html_text(title),
            embedded::timeline_style_css(), embedded::timeline_page_html());
  write_viewer_script(out);
  PageData(trace, timeline).write(out);
  out.write("<!-- BEGIN TRACE -->\n");
  embedded_text.write(out);
  out.write("<!-- END TRACE -->\n</body>\n</html>\n");
}

}  // namespace sonde::timeline
