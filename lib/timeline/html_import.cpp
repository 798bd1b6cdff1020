#include "packing.h"
#include "sonde/base/text.h"
#include "sonde/timeline/import.h"

namespace sonde::timeline {
namespace {

// What lies between each `opening` and the end of its script.
std::vector<std::string_view> script_bodies(std::string_view html, std::string_view opening) {
  std::vector<std::string_view> bodies;
  for (size_t start = 0; (start = html.find(opening)) != std::string_view::npos;) {
    html.remove_prefix(start + opening.size());
    bodies.push_back(html.substr(0, html.find("</script>")));
    html.remove_prefix(bodies.back().size());
  }
  return bodies;
}

}  // namespace

Status import_html(std::string_view html, std::string_view name, Trace& trace) {
  // Text of ours compresses about 20 times.
  constexpr size_t kLargestRatio = 2000;
  std::vector<std::string_view> texts;
  for (std::string_view body : script_bodies(html, R"(<script class="trace-data")")) {
    take_until(body, '>');
    // Newer files also hold a process list and JSON from other agents, in elements of the same class.
    if (const std::string_view start = trim(body);
        !start.starts_with('{') && !start.starts_with("PROCESS DUMP") && looks_like_trace(start.substr(0, 1 << 16)))
      texts.push_back(body);
  }
  for (const std::string_view body : script_bodies(html, kPackedTextTag)) {
    auto text = unpack_zstd(from_base64(body), body.size() * kLargestRatio);
    if (!text) return fail("the trace in {} is damaged or cut short", name);
    texts.push_back(trace.keep(std::move(*text)));
  }
  if (texts.empty())
    for (std::string_view body : script_bodies(html, "linuxPerfData = \"\\")) {
      body = trim(body);
      if (body.ends_with("\n\";")) body.remove_suffix(2);
      texts.push_back(body);
    }
  if (texts.empty())
    return fail("{} is an HTML page with no kernel trace in it", name)
        .with_hint("give a page that systrace or sonde wrote");
  for (const std::string_view text : texts) SONDE_TRY(import_text(text, name, trace));
  return {};
}

}  // namespace sonde::timeline
