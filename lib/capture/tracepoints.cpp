#include "tracepoints.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::capture {

Result<std::string> tracepoint_folder(const EventSources& sources) {
  if (!sources.tracefs_root) return fail("tracepoints cannot be used here");
  return SONDE_TRY(sources.tracefs_root()) + "/events";
}

Result<std::vector<std::string>> match_tracepoints(const std::string& folder, std::string_view system,
                                                   std::string_view name) {
  auto systems = list_directory(folder);
  if (!systems) return systems.take_error().with_hint("tracepoints need root, or read access to tracefs");
  std::vector<std::string> matches;
  for (const std::string& group : *systems) {
    if (!glob_match(system, group)) continue;
    // Beside the systems' folders there are files, such as "enable", which have no entries.
    for (const std::string& event : list_directory(fmt::format("{}/{}", folder, group)).value_or({}))
      if (glob_match(name, event) && path_exists(fmt::format("{}/{}/{}/id", folder, group, event)))
        matches.push_back(fmt::format("{}:{}", group, event));
  }
  return matches;
}

Result<std::vector<Event>> find_tracepoints(const EventSources& sources, std::string_view system,
                                            std::string_view name) {
  const std::string folder = SONDE_TRY(tracepoint_folder(sources));
  std::vector<Event> events;
  for (const std::string& match : SONDE_TRY(match_tracepoints(folder, system, name))) {
    std::string path = match;
    std::replace(path.begin(), path.end(), ':', '/');
    auto text = read_trimmed(fmt::format("{}/{}/id", folder, path));
    if (!text) return text.take_error().with_hint("tracepoints need root, or read access to tracefs");
    const auto id = parse_integer<uint64_t>(*text);
    if (!id) return fail("the id of the tracepoint {} is not a number", match);
    Event& event = events.emplace_back(Event{match});
    event.attr.type = PERF_TYPE_TRACEPOINT;
    event.attr.config = *id;
    event.tracepoint = path;
  }
  if (!events.empty()) return events;
  const std::string wanted = fmt::format("{}:{}", system, name);
  return usage_error("this kernel has no tracepoint '{}'", wanted)
      .with_hint(suggest(wanted, SONDE_TRY(match_tracepoints(folder, "*", "*")), "see 'sonde list tracepoint'"));
}

}  // namespace sonde::capture
