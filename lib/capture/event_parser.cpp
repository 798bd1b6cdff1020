#include <linux/hw_breakpoint.h>

#include <algorithm>

#include <cerrno>
#include "builtin_events.h"
#include "event_terms.h"
#include "groups.h"
#include "pmu.h"
#include "sonde/base/text.h"
#include "sonde/capture/probe_syntax.h"
#include "tracepoints.h"
#include "vendor_events.h"

namespace sonde::capture {
namespace {

using Events = std::vector<Event>;
constexpr size_t kAbsent = std::string_view::npos;
constexpr std::string_view kBreakpointPrefix = "mem:";

// Splits at the commas that are outside {groups} and /terms/.
Result<std::vector<std::string_view>> split_event_list(std::string_view text) {
  std::vector<std::string_view> items;
  bool in_group = false;
  bool in_terms = false;
  size_t start = 0;  // of the item
  size_t word = 0;   // of the event, which in a group is not the item
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at == word && is_probe_event(trim(text.substr(word)))) {
      if (in_group)
        return usage_error("a probe cannot be in a group").with_hint("define it with 'sonde probe' for that");
      at += find_outside_names(text.substr(at), ",");
    }
    const char letter = at < text.size() ? text[at] : ',';
    if (letter == '/' && !trim(text.substr(word)).starts_with(kBreakpointPrefix)) in_terms = !in_terms;
    if (in_terms) continue;
    if (letter == '{' || letter == '}') {
      if (in_group == (letter == '{')) return usage_error("the braces in '{}' do not match", text);
      in_group = !in_group;
    }
    if (letter == ',' || letter == '{') word = at + 1;
    if (letter != ',' || in_group) continue;
    items.push_back(trim(text.substr(start, at - start)));
    if (items.back().empty()) return usage_error("an event is missing in '{}'", text).with_hint("see 'sonde list'");
    start = at + 1;
  }
  if (in_terms) return usage_error("'{}' lacks a closing '/'", text).with_hint("write pmu/term=value,.../");
  if (in_group) return usage_error("'{}' lacks a closing '}}'", text);
  return items;
}

Result<Events> parse_breakpoint(std::string_view text) {
  Event event{std::string(text)};
  std::string_view rest = text.substr(kBreakpointPrefix.size());
  std::string_view place = take_until(rest, ':');
  const auto address = parse_term_value(take_until(place, '/'));
  const std::string_view access = !rest.empty() && !is_modifiers(rest) ? take_until(rest, ':') : std::string_view("rw");
  const uint64_t usual_length = access == "x" ? sizeof(long) : uint64_t{HW_BREAKPOINT_LEN_4};
  const std::optional<uint64_t> length = place.empty() ? usual_length : parse_term_value(place);
  if (!address || !length || access.empty() || access.find_first_not_of("rwx") != kAbsent)
    return usage_error("'{}' is not a breakpoint", text).with_hint("write mem:ADDRESS[/LENGTH][:rwx]");
  event.attr.type = PERF_TYPE_BREAKPOINT;
  event.attr.bp_addr = *address;
  event.attr.bp_len = *length;
  event.attr.sample_period = 1;
  if (access.find('r') != kAbsent) event.attr.bp_type |= HW_BREAKPOINT_R;
  if (access.find('w') != kAbsent) event.attr.bp_type |= HW_BREAKPOINT_W;
  if (access.find('x') != kAbsent) event.attr.bp_type |= HW_BREAKPOINT_X;
  SONDE_TRY(apply_modifiers(rest, event));
  return Events{event};
}

class EventParser {
 public:
  explicit EventParser(const EventSources& sources) : sources_(sources) {}

  Result<Events> parse_list(std::string_view text) {
    Events all;
    for (const std::string_view item : SONDE_TRY(split_event_list(text))) {
      if (is_probe_event(item)) {
        all.push_back(software_event(std::string(item), PERF_COUNT_SW_DUMMY));
        all.back().probe = item;
        continue;
      }
      const Events events = SONDE_TRY(item.find('{') == kAbsent ? parse_event(item) : parse_group(item));
      all.insert(all.end(), events.begin(), events.end());
    }
    return all;
  }

 private:
  Result<Events> parse_group(std::string_view text) {
    const size_t open = text.find('{');
    const size_t close = text.rfind('}');
    std::string_view modifiers = close == kAbsent ? "" : text.substr(close + 1);
    if (close == kAbsent || close < open || !(modifiers.empty() || modifiers.starts_with(':')))
      return usage_error("'{}' is not a group", text).with_hint("write {first,second}:modifiers");
    if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
    Events members;
    for (const std::string_view item : SONDE_TRY(split_event_list(text.substr(open + 1, close - open - 1))))
      for (Event& event : SONDE_TRY(parse_event(item))) members.push_back(std::move(event));

    Events events = group_by_pmu(members);
    for (Event& member : events) SONDE_TRY(apply_modifiers(modifiers, member));
    return events;
  }

  Result<Events> parse_event(std::string_view text) {
    if (text.starts_with(kBreakpointPrefix)) return parse_breakpoint(text);
    std::string_view name = text;
    std::string_view terms;
    std::string_view modifiers;
    const size_t slash = text.find('/');
    const size_t colon = text.rfind(':');
    if (slash != kAbsent) {
      modifiers = text.substr(slash + 1);
      terms = take_until(modifiers, '/');
      name = text.substr(0, slash);
      if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
    } else if (colon != kAbsent &&
               (is_modifiers(text.substr(colon + 1)) || find_builtin_event(text.substr(0, colon)))) {
      name = text.substr(0, colon);
      modifiers = text.substr(colon + 1);
    }

    Events events;
    if (slash != kAbsent) events = SONDE_TRY(from_pmus(name, terms, modifiers));
    if (events.empty()) {
      events = SONDE_TRY(by_name(name, slash != kAbsent));
      for (Event& event : events) {
        event.name += event.name.ends_with('/') ? modifiers : text.substr(name.size());
        for (const std::string_view term : split(terms, ','))
          if (!SONDE_TRY(apply_common_term(trim(term), event)))
            return usage_error("'{}' takes no term '{}'", name, term)
                .with_hint(fmt::format("its terms are {}", kCommonTerms));
      }
    }
    for (Event& event : events) {
      SONDE_TRY(apply_modifiers(modifiers, event));
      if (!event.cpus.empty() && !event.per_cpu_only) event.core_type = core_type_with(event.cpus);
      // One that the user has named goes by that.
      const bool is_renamed = terms.starts_with("name=") || terms.find(",name=") != kAbsent;
      if (events.size() > 1 && !event.is_tracepoint()) event.family = is_renamed ? std::string_view(event.name) : text;
    }
    return events;
  }

  // No events where `name` is no PMU. "uncore_imc" and "imc" stand for uncore_imc_0, uncore_imc_1 and so on.
  Result<Events> from_pmus(std::string_view name, std::string_view terms, std::string_view modifiers) {
    Events events;
    for (const Pmu& pmu : Pmu::load_all(sources_.pmu_root)) {
      if (!glob_match(name, pmu.name()) && !glob_match(fmt::format("{}_[0-9]*", name), pmu.name()) &&
          !glob_match(fmt::format("uncore_{}_[0-9]*", name), pmu.name()))
        continue;
      Event event = pmu.blank_event();
      event.name = fmt::format("{}/{}/{}", pmu.name(), terms, modifiers);
      for (const std::string_view piece : split(terms, ',')) {
        const std::string_view term = trim(piece);
        if (SONDE_TRY(apply_common_term(term, event))) continue;
        const auto builtin = pmu.is_core() && !pmu.has_event(term) ? find_builtin_event(term) : std::nullopt;
        if (builtin && builtin->type != PERF_TYPE_SOFTWARE)
          place_on_core(*builtin, pmu, event);
        else
          SONDE_TRY(pmu.apply(term, event));
      }
      events.push_back(std::move(event));
    }
    return events;
  }

  Result<Events> by_name(std::string_view name, bool may_be_pmu) {
    if (const auto builtin = find_builtin_event(name)) return on_each_core_type(name, *builtin);
    if (const Tool tool = find_tool_event(name); tool != Tool::kNone)
      return Events{{.name = std::string(name),
                     .attr = software_event("", PERF_COUNT_SW_DUMMY).attr,
                     .unit = "ns",
                     .tool = tool}};
    if (name.starts_with('r'))
      if (const auto code = parse_integer<uint64_t>(name.substr(1), 16))
        return on_each_core_type(name, {"", "", PERF_TYPE_RAW, *code});

    const size_t colon = name.find(':');
    if (colon != kAbsent && colon == name.rfind(':')) {
      auto tracepoints = find_tracepoints(sources_, name.substr(0, colon), name.substr(colon + 1));
      if (!tracepoints)
        if (auto event = from_vendor(name)) return Events{std::move(*event)};
      return tracepoints;
    }

    Events events;
    for (const Pmu& pmu : Pmu::load_all(sources_.pmu_root)) {
      if (!pmu.has_event(name) || !is_wanted(pmu)) continue;
      Event& event = events.emplace_back(pmu.blank_event());
      event.name = fmt::format("{}/{}/", pmu.name(), name);
      SONDE_TRY(pmu.apply(name, event));
    }
    if (events.size() == 1) events[0].name = name;
    if (events.empty())
      if (auto event = from_vendor(name)) events.push_back(std::move(*event));
    if (events.empty()) return unknown(name, may_be_pmu);
    return events;
  }

  // libpfm4 knows an event's PMU, but not that PMU's CPUs.
  std::optional<Event> from_vendor(std::string_view name) const {
    std::optional<Event> event;
    if (sources_.find_vendor_event)
      event = sources_.find_vendor_event(name);
    else if (sources_.vendor_names)
      event = find_vendor_event(name);
    if (!event) return event;
    for (const Pmu& pmu : Pmu::load_all(sources_.pmu_root)) {
      if (pmu.type() != event->attr.type) continue;
      const Event blank = pmu.blank_event();
      event->cpus = blank.cpus;
      event->per_cpu_only = blank.per_cpu_only;
    }
    return event;
  }

  bool is_wanted(const Pmu& pmu) const {
    return sources_.core_type.empty() || !pmu.is_core() || pmu.is_core_type(sources_.core_type);
  }

  std::string core_type_with(const std::vector<int>& cpus) {
    for (const Pmu& pmu : hybrid())
      if (pmu.cpus() == cpus) return pmu.name();
    return "";
  }

  // Whether a generic event can name its PMU in the upper half of its config. On Arm it cannot before Linux 6.6.
  bool takes_extended_type() {
    if (!sources_.kernel) return true;
    if (takes_extended_type_) return *takes_extended_type_;
    perf_event_attr attr{.type = PERF_TYPE_HARDWARE, .size = sizeof attr};
    attr.config = uint64_t{hybrid().front().type()} << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES;
    attr.disabled = true;
    attr.exclude_kernel = true;
    attr.exclude_hv = true;
    takes_extended_type_ = sources_.kernel->open_event(attr, {}) || (errno != ENOENT && errno != EINVAL);
    return *takes_extended_type_;
  }

  void place_on_core(const BuiltinEvent& builtin, const Pmu& pmu, Event& event) {
    event.attr.type = builtin.type;
    event.attr.config = builtin.config;
    if (hybrid().empty()) return;
    if (takes_extended_type())
      event.attr.config |= uint64_t{pmu.type()} << PERF_PMU_TYPE_SHIFT;
    else
      event.needs_cpu = true;
  }

  Events on_each_core_type(std::string_view name, const BuiltinEvent& builtin) {
    if (builtin.type == PERF_TYPE_SOFTWARE) return {software_event(std::string(name), builtin.config)};
    Events events;
    for (const Pmu& pmu : hybrid()) {
      if (!is_wanted(pmu)) continue;
      Event& event = events.emplace_back(pmu.blank_event());
      event.name = fmt::format("{}/{}/", pmu.name(), name);
      event.attr.config = builtin.config;
      if (builtin.type != PERF_TYPE_RAW) place_on_core(builtin, pmu, event);
    }
    if (events.empty()) {
      Event& event = events.emplace_back(Event{std::string(name)});
      event.attr.type = builtin.type;
      event.attr.config = builtin.config;
    }
    for (Event& event : events) event.attr.exclude_guest = true;
    return events;
  }

  Error unknown(std::string_view name, bool may_be_pmu) const {
    std::vector<std::string> known;
    for (const BuiltinEvent& builtin : builtin_events()) {
      known.push_back(builtin.name);
      if (!builtin.alias.empty()) known.push_back(builtin.alias);
    }
    for (const Pmu& pmu : Pmu::load_all(sources_.pmu_root)) {
      if (may_be_pmu) known.push_back(pmu.name());
      for (std::string& event : pmu.event_names()) known.push_back(std::move(event));
    }
    return usage_error("this machine has no {} '{}'", may_be_pmu ? "PMU or event" : "event", name)
        .with_hint(suggest(name, known, "see 'sonde list'; a tracepoint is written SYSTEM:NAME"));
  }

  const std::vector<Pmu>& hybrid() {
    if (!hybrid_) hybrid_ = Pmu::load_hybrid(sources_.pmu_root);
    return *hybrid_;
  }

  const EventSources& sources_;
  std::optional<std::vector<Pmu>> hybrid_;
  std::optional<bool> takes_extended_type_;
};

}  // namespace

Result<std::vector<Event>> parse_events(std::string_view text, const EventSources& sources) {
  const auto is_named = [&](const Pmu& pmu) { return pmu.is_core_type(sources.core_type); };
  if (!sources.core_type.empty() && std::ranges::none_of(Pmu::load_all(sources.pmu_root), is_named))
    return usage_error("this machine has no cores of the type '{}'", sources.core_type)
        .with_hint("name one of the CPU's PMUs, such as core or atom");
  return EventParser(sources).parse_list(text);
}

}  // namespace sonde::capture
