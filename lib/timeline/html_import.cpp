#include "embedded_text.h"
#include "sonde/base/compression.h"
#include "sonde/base/text.h"
#include "sonde/html/packed.h"
#include "sonde/html/page.h"
#include "sonde/timeline/import.h"

namespace sonde::timeline {
namespace {

Result<std::string> unpack_embedded_text(std::string_view body) {
  const auto packed = html::from_base64(body);
  if (!packed) return fail("it is not base64");
  return decompress(Codec::kZstd, *packed, body.size() * kLargestCompressionRatio);
}

}  // namespace

Status import_html(std::string_view page, std::string_view name, Trace& trace) {
  std::vector<std::string_view> texts;
  for (std::string_view body : html::script_bodies(page, kPlainTextTagStart)) {
    take_until(body, '>');
    // Newer files also hold a process list and JSON from other agents, in elements of the same class.
    if (const std::string_view start = trim(body);
        !start.starts_with('{') && !start.starts_with("PROCESS DUMP") && looks_like_trace(start))
      texts.push_back(body);
  }
  for (const std::string_view body : html::script_bodies(page, kPackedTextTag)) {
    auto text = unpack_embedded_text(body);
    if (!text)
      return fail("the trace in {} is damaged or cut short: {}", name, text.error().message).with_hint("copy it again");
    texts.push_back(trace.keep(std::move(*text)));
  }
  if (texts.empty())
    for (std::string_view body : html::script_bodies(page, "linuxPerfData = \"\\")) {
      body = trim(body);
      if (body.ends_with("\n\";")) body.remove_suffix(std::string_view("\";").size());
      texts.push_back(body);
    }
  if (texts.empty())
    return fail("{} is an HTML page with no kernel trace in it", name)
        .with_hint("give a page that systrace or sonde wrote");
  for (const std::string_view text : texts) SONDE_TRY(import_text(text, name, trace));
  return {};
}

}  // namespace sonde::timeline
