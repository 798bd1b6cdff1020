// The text of `perf script`, and the tables, graphs and exports of the profile that it gives.
#include <cstdlib>

#include "sonde/export/export.h"
#include "sonde/flamegraph/flame_graph.h"
#include "sonde/import/script_profile.h"
#include "sonde/report/report.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  using exporters::Format;
  using profile::SortKey;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  importers::script_likeness(text);
  const auto count = [&](profile::ProfileOptions keep) {
    keep.inlined = size % 2 == 0;
    return importers::count_script(text, "input", keep, {});
  };
  report::ReportOptions options{.keys = {SortKey::kTid, SortKey::kSymbol, SortKey::kSourceLine, SortKey::kTrace}};
  const Result<importers::ScriptProfile> script = count(options.settle({.has_stacks = true}));
  if (!script || script->samples == 0) return 0;
  uint64_t counted = 0;
  for (const profile::Totals& totals : script->profile.totals()) counted += totals.samples;
  if (counted != script->samples) std::abort();

  Output out;
  report::Origin origin;
  origin.add_text(script->remainder.comments, script->remainder.lost);
  report::write_report(origin, script->profile, options, out);
  flamegraph::write_flame_graph(count(flamegraph::keep_for(flamegraph::Medium::kPage))->profile, {}, out);
  for (const Format format : {Format::kFolded, Format::kPprof, Format::kSpeedscope, Format::kFirefox})
    if (!exporters::write_profile(count(exporters::keep_for(format)).take().profile, {.format = format}, out))
      std::abort();
  return 0;
}
