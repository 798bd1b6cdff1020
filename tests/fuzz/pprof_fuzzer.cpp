// A pprof profile: counted, drawn, written again, and split for Pyroscope.
#include <cstdlib>

#include "sonde/agent/pyroscope.h"
#include "sonde/export/export.h"
#include "sonde/flamegraph/flame_graph.h"
#include "sonde/import/pprof_profile.h"
#include "sonde/profile/sort_keys.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  namespace pprof = exporters::pprof;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  pprof::looks_like_pprof(bytes);
  const Result<pprof::Message> message = pprof::decode(bytes);
  if (!message) return 0;

  const agent::ServiceProfiles services(*message);
  size_t samples = 0;
  for (size_t index = 0; index < services.size(); ++index) {
    const std::string part = services.profile(index);
    const Result<pprof::Message> again = pprof::decode(part);
    if (!again || services.query(index).find_first_of(" \r\n#") != std::string::npos) std::abort();
    samples += again->samples.size();
  }
  if (samples != message->samples.size()) std::abort();

  profile::ProfileOptions by_labels{.inlined = true};
  profile::keep_for_keys({{profile::SortKey::kHost, profile::SortKey::kLabel, profile::SortKey::kTime}}, by_labels);
  for (const profile::ProfileOptions& keep : {by_labels, exporters::keep_for(exporters::Format::kPprof)}) {
    const auto shown = keep.labels ? replay::RuntimeFrames::kAll : replay::RuntimeFrames::kWithoutInterpreter;
    importers::PprofCounter counter(keep, {.max_stack = size % 64, .runtime_frames = shown}, {{"host", "*"}});
    if (!counter.add(*message)) return 0;
    profile::Profile profile = std::move(counter).finish("input").profile;
    if (profile.buckets().empty()) return 0;
    Output out;
    flamegraph::write_flame_graph(profile, {}, out);
    if (!exporters::write_profile(std::move(profile), {.format = exporters::Format::kPprof}, out)) std::abort();
  }
  return 0;
}
