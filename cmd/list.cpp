#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "support/command.h"
#include "support/event_options.h"

namespace sonde::cmd {
namespace {

struct EventKindName {
  capture::EventKind kind;
  std::string_view word, other_word, label;
};

constexpr EventKindName kEventKinds[] = {
    {capture::EventKind::kHardware, "hw", "hardware", "Hardware event"},
    {capture::EventKind::kSoftware, "sw", "software", "Software event"},
    {capture::EventKind::kCache, "cache", "hwcache", "Hardware cache event"},
    {capture::EventKind::kPmu, "pmu", "pmu", "Kernel PMU event"},
    {capture::EventKind::kVendor, "vendor", "pfm", "Vendor event"},
    {capture::EventKind::kTracepoint, "tracepoint", "tracepoints", "Tracepoint event"},
};

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// A pattern without wildcards matches any part of a name.
bool event_matches(const std::string& pattern, const capture::EventListing& event) {
  const std::string glob =
      lower_case(pattern.find_first_of("*?[") == std::string::npos ? '*' + pattern + '*' : pattern);
  return glob_match(glob, lower_case(event.name)) || (!event.alias.empty() && glob_match(glob, event.alias));
}

class List : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    options.flag({'d', "desc", "", "describe vendor events (the default)"}, describe_);
    options.flag({'j', "json", "", "print a JSON array"}, json_);
    options.flag({0, "raw-dump", "", "print only the names"}, names_only_);
    options.lacks("--long-desc --cputype --unit --debug --deprecated --details -o --output");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    std::vector<EventKindName> kinds;
    std::vector<std::string> patterns;
    for (const std::string& word : invocation.operands) {
      if (word == "sdt" || word == "metric" || word == "metricgroup")
        return usage_error("sonde does not have perf's '{}' events", word);
      const auto* kind = std::find_if(std::begin(kEventKinds), std::end(kEventKinds), [&](const auto& known) {
        return word == known.word || word == known.other_word;
      });
      kind == std::end(kEventKinds) ? patterns.push_back(word) : kinds.push_back(*kind);
    }
    const bool kinds_named = !kinds.empty();
    if (!kinds_named) kinds.assign(std::begin(kEventKinds), std::end(kEventKinds));

    const capture::EventSources sources = host_event_sources();
    std::vector<std::pair<EventKindName, capture::EventListing>> found;
    for (const EventKindName& kind : kinds) {
      auto events = capture::list_events(kind.kind, sources);
      if (!events && kinds_named) return events.take_error();
      if (!events) console.note(fmt::format("{} events are left out: {}", kind.word, events.error().message));
      for (capture::EventListing& event : events.value_or({}))
        if (patterns.empty() || std::any_of(patterns.begin(), patterns.end(),
                                            [&](const auto& pattern) { return event_matches(pattern, event); }))
          found.emplace_back(kind, std::move(event));
    }
    if (found.empty()) console.note(fmt::format("this machine has no events for '{}'", join(invocation.operands, " ")));
    console.start_pager();
    json_ ? print_json(found, console.out()) : print_text(found, console.out());
    return 0;
  }

 private:
  using Found = std::vector<std::pair<EventKindName, capture::EventListing>>;

  void print_text(const Found& found, Output& out) const {
    for (const auto& [kind, event] : found) {
      if (names_only_) {
        out.print("{}\n", printable(event.name));
        continue;
      }
      out.print("  {:<50} [{}]\n", printable(event.alias.empty() ? event.name : event.name + " OR " + event.alias),
                kind.label);
      if (describe_ && !event.description.empty()) out.print("       [{}]\n", printable(event.description));
    }
  }

  static void print_json(const Found& found, Output& out) {
    JsonWriter json(out);
    json.begin_array();
    for (const auto& [kind, event] : found) {
      json.begin_object().field("EventName", event.name).field("EventType", kind.label);
      if (!event.alias.empty()) json.field("EventAlias", event.alias);
      if (!event.description.empty()) json.field("BriefDescription", event.description);
      json.end_object();
    }
    json.end_array();
    out.write("\n");
  }

  bool describe_ = true;
  bool json_ = false;
  bool names_only_ = false;
};

}  // namespace

CommandInfo list_command() {
  return {"list", "List the events that this machine has", "[OPTIONS] [hw|sw|cache|pmu|vendor|tracepoint|PATTERN]...",
          create<List>};
}

}  // namespace sonde::cmd
