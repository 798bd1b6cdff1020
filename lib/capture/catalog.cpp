#include "sonde/capture/catalog.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

struct EventKindName {
  EventKind kind;
  std::string_view word;
  std::string_view other_word;
  std::string_view label;
};

constexpr EventKindName kEventKinds[] = {
    {EventKind::kHardware, "hw", "hardware", "Hardware event"},
    {EventKind::kSoftware, "sw", "software", "Software event"},
    {EventKind::kTool, "tool", "tool", "Tool event"},
    {EventKind::kCache, "cache", "hwcache", "Hardware cache event"},
    {EventKind::kPmu, "pmu", "pmu", "Kernel PMU event"},
    {EventKind::kVendor, "vendor", "pfm", "Vendor event"},
    {EventKind::kTracepoint, "tracepoint", "tracepoints", "Tracepoint event"},
};

// A pattern without wildcards matches any part of a name.
bool event_matches(const std::string& pattern, const EventListing& event) {
  const bool has_wildcards = pattern.find_first_of("*?[") != std::string::npos;
  const std::string glob = lower_case(has_wildcards ? pattern : '*' + pattern + '*');
  return glob_match(glob, lower_case(event.name)) || (!event.alias.empty() && glob_match(glob, event.alias));
}

void print_catalog_json(const Catalog& catalog, Output& out) {
  JsonWriter json(out);
  json.begin_array();
  for (const auto& [kind, event] : catalog.entries) {
    json.begin_object().field("EventName", event.name).field("EventType", kind);
    if (!event.alias.empty()) json.field("EventAlias", event.alias);
    if (!event.description.empty()) json.field("BriefDescription", event.description);
    json.end_object();
  }
  json.end_array();
  out.write("\n");
}

}  // namespace

Result<Catalog> search_events(const std::vector<std::string>& words, const EventSources& sources) {
  std::vector<EventKindName> kinds;
  std::vector<std::string> patterns;
  for (const std::string& word : words) {
    if (word == "sdt" || word == "usdt")
      return usage_error("markers are listed by program").with_hint("write usdt:PATH");
    if (word == "metric" || word == "metricgroup") return usage_error("sonde does not have perf's '{}' events", word);
    const auto is_named = [&](const EventKindName& known) { return word == known.word || word == known.other_word; };
    const auto* kind = std::find_if(std::begin(kEventKinds), std::end(kEventKinds), is_named);
    if (kind == std::end(kEventKinds))
      patterns.push_back(word);
    else
      kinds.push_back(*kind);
  }
  const bool kinds_named = !kinds.empty();
  if (!kinds_named) kinds.assign(std::begin(kEventKinds), std::end(kEventKinds));

  Catalog catalog;
  const auto note = [&](std::string message) { catalog.notices.push_back({std::move(message), "", false}); };
  for (const EventKindName& kind : kinds) {
    auto events = list_events(kind.kind, sources);
    if (!events) {
      if (kinds_named) return events.take_error();
      note(fmt::format("{} events are left out: {}", kind.word, events.error().message));
      continue;
    }
    for (EventListing& event : *events) {
      const auto matches = [&](const std::string& pattern) { return event_matches(pattern, event); };
      if (patterns.empty() || std::any_of(patterns.begin(), patterns.end(), matches))
        catalog.entries.push_back({kind.label, std::move(event)});
    }
  }
  if (catalog.entries.empty()) note(fmt::format("this machine has no events for '{}'", join(words, " ")));
  return catalog;
}

void print_catalog(const Catalog& catalog, const CatalogStyle& style, Output& out) {
  if (style.json) {
    print_catalog_json(catalog, out);
    return;
  }
  for (const auto& [kind, event] : catalog.entries) {
    if (style.names_only) {
      out.print("{}\n", printable(event.name));
      continue;
    }
    out.print("  {:<50} [{}]\n", printable(event.alias.empty() ? event.name : event.name + " OR " + event.alias), kind);
    if (style.describes && !event.description.empty()) out.print("       [{}]\n", printable(event.description));
    if (style.details && !event.encoding.empty())
      out.print("        {}/{}/\n", printable(event.pmu), printable(event.encoding));
  }
}

}  // namespace sonde::capture
