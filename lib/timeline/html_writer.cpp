// The page: the viewer, the timeline's data, and the ftrace text for other tools.
#include <optional>

#include "embedded_text.h"
#include "page_data.h"
#include "sonde/base/compression.h"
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
std::string_view timeline_summary_js();
std::string_view timeline_search_js();
std::string_view timeline_draw_lanes_js();
std::string_view timeline_draw_js();
std::string_view timeline_flame_js();
std::string_view timeline_panel_js();
std::string_view timeline_state_js();
std::string_view timeline_pointer_js();
std::string_view timeline_keys_js();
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

std::vector<std::string_view> viewer_modules() {
  using namespace embedded;
  return {html::location_module(), timeline_data_js(),   timeline_units_js(),      timeline_view_js(),
          timeline_summary_js(),   timeline_search_js(), timeline_draw_lanes_js(), timeline_draw_js(),
          timeline_flame_js(),     timeline_panel_js(),  timeline_state_js(),      timeline_pointer_js(),
          timeline_keys_js(),      timeline_main_js()};
}

}  // namespace

Status write_html(Trace& trace, std::string_view title, Output& out) {
  EmbeddedText embedded_text;
  TextWriter text(trace, [&](std::string_view lines) { embedded_text.add(lines); });
  TimelineBuilder builder(trace);
  const auto add_to_both = [&](const Event& event) {
    builder.add(event);
    text.add(event);
  };
  trace.for_each(add_to_both, [&](const Event& event) { builder.add(event); });
  text.flush();
  SONDE_TRY(embedded_text.finish());
  const Timeline timeline = builder.finish();

  PageData data(trace, timeline);
  html::write_page(embedded::timeline_page_html(),
                   {html::text_slot("title", title),
                    html::source_slot("style", embedded::timeline_style_css()),
                    html::modules_slot("script", viewer_modules()),
                    {"timeline", [&](Output& page) { data.write_json(page); }},
                    {"numbers", [&](Output& page) { html::write_base64(data.numbers(), page); }},
                    {"details", [&](Output& page) { data.write_details(page); }},
                    {"trace", [&](Output& page) { embedded_text.write(page); }}},
                   out);
  return {};
}

}  // namespace sonde::timeline
