#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "builtin_events.h"
#include "pmu.h"
#include "sonde/base/text.h"
#include "tracepoints.h"
#include "vendor_events.h"

namespace sonde::capture {
namespace {

using Events = std::vector<Event>;
constexpr size_t kAbsent = std::string_view::npos;
constexpr std::string_view kModifierLetters = "ukhpPGHIDe";
// With those that only perf has, so that they are refused as modifiers and not as unknown events.
constexpr std::string_view kPerfModifierLetters = "ukhpPGHIDeSWb";
constexpr std::string_view kBreakpointPrefix = "mem:";
constexpr size_t kGreatestPrecision = 3;

bool is_modifiers(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kPerfModifierLetters) == kAbsent;
}

// Splits at the commas that are outside {groups} and /terms/.
Result<std::vector<std::string_view>> split_event_list(std::string_view text) {
  std::vector<std::string_view> items;
  bool in_group = false;
  bool in_terms = false;
  size_t start = 0;  // of the item
  size_t word = 0;   // of the event, which in a group is not the item
  for (size_t at = 0; at <= text.size(); ++at) {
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

Status apply_modifiers(std::string_view modifiers, Event& event) {
  if (const size_t unknown = modifiers.find_first_not_of(kModifierLetters); unknown != kAbsent)
    return usage_error("sonde has no event modifier '{}'", modifiers[unknown])
        .with_hint("the modifiers are u, k, h, p, P, G, H, I, D and e");
  const auto has = [&](char letter) { return modifiers.find(letter) != kAbsent; };
  perf_event_attr& attr = event.attr;
  if (has('u') || has('k') || has('h')) {
    // A group's levels add to those of its members.
    attr.exclude_user = !has('u') && (attr.exclude_user || !event.levels_chosen);
    attr.exclude_kernel = !has('k') && (attr.exclude_kernel || !event.levels_chosen);
    attr.exclude_hv = !has('h') && (attr.exclude_hv || !event.levels_chosen);
    event.levels_chosen = true;
  }
  const size_t precision = attr.precise_ip + std::count(modifiers.begin(), modifiers.end(), 'p');
  if (precision > kGreatestPrecision) return usage_error("the greatest precision is :ppp");
  attr.precise_ip = has('P') ? kGreatestPrecision : precision;
  event.most_precise |= has('P');
  if (has('G') || has('H')) {
    attr.exclude_guest = !has('G');
    attr.exclude_host = !has('H');
  }
  attr.exclude_idle |= has('I');
  attr.pinned |= has('D') && !event.follows_leader;
  attr.exclusive |= has('e') && !event.follows_leader;
  return {};
}

// The terms that every event takes. False where `term` is not one of them.
Result<bool> apply_common_term(std::string_view term, Event& event) {
  const std::string_view key = take_until(term, '=');
  if (key == "name") {
    if (term.size() >= 2 && term.front() == '\'' && term.back() == '\'') term = term.substr(1, term.size() - 2);
    if (term.empty()) return usage_error("'name' needs a value");
    event.name = term;
    return true;
  }
  if (key != "period" && key != "freq") return false;
  const auto rate = parse_term_value(term);
  if (!rate || *rate == 0) return usage_error("'{}' needs a number above 0", key);
  event.attr.freq = key == "freq";
  event.attr.sample_period = *rate;
  return true;
}

void place_on_core(const BuiltinEvent& builtin, const Pmu& pmu, bool hybrid, Event& event) {
  event.attr.type = builtin.type;
  event.attr.config = builtin.config | (hybrid ? uint64_t{pmu.type()} << PERF_PMU_TYPE_SHIFT : 0);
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

    // The kernel groups only events of one PMU, so there is a group for each set of CPUs.
    std::vector<std::vector<int>> cpu_sets;
    for (const Event& member : members)
      if (!member.cpus.empty() && std::find(cpu_sets.begin(), cpu_sets.end(), member.cpus) == cpu_sets.end())
        cpu_sets.push_back(member.cpus);
    if (cpu_sets.empty()) cpu_sets.emplace_back();
    Events events;
    for (const std::vector<int>& cpus : cpu_sets) {
      const size_t leader = events.size();
      for (Event member : members) {
        if (!member.cpus.empty() && member.cpus != cpus) continue;
        member.cpus = cpus;
        member.follows_leader = events.size() > leader;
        SONDE_TRY(apply_modifiers(modifiers, member));
        events.push_back(std::move(member));
      }
    }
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
            return usage_error("'{}' takes no term '{}'", name, term).with_hint("its terms are name, period and freq");
      }
    }
    for (Event& event : events) SONDE_TRY(apply_modifiers(modifiers, event));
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
          place_on_core(*builtin, pmu, !hybrid().empty(), event);
        else
          SONDE_TRY(pmu.apply(term, event));
      }
      events.push_back(std::move(event));
    }
    return events;
  }

  Result<Events> by_name(std::string_view name, bool may_be_pmu) {
    if (const auto builtin = find_builtin_event(name)) return on_each_core_type(name, *builtin);
    if (name.starts_with('r'))
      if (const auto code = parse_integer<uint64_t>(name.substr(1), 16))
        return on_each_core_type(name, {"", "", PERF_TYPE_RAW, *code});

    const size_t colon = name.find(':');
    if (colon != kAbsent && colon == name.rfind(':')) {
      auto tracepoints = find_tracepoints(sources_, name.substr(0, colon), name.substr(colon + 1));
      if (!tracepoints && sources_.vendor_names)
        if (auto event = find_vendor_event(name)) return Events{std::move(*event)};
      return tracepoints;
    }

    Events events;
    for (const Pmu& pmu : Pmu::load_all(sources_.pmu_root)) {
      if (!pmu.has_event(name)) continue;
      Event& event = events.emplace_back(pmu.blank_event());
      event.name = fmt::format("{}/{}/", pmu.name(), name);
      SONDE_TRY(pmu.apply(name, event));
    }
    if (events.size() == 1) events[0].name = name;
    if (events.empty() && sources_.vendor_names)
      if (auto event = find_vendor_event(name)) events.push_back(std::move(*event));
    if (events.empty()) return unknown(name, may_be_pmu);
    return events;
  }

  Events on_each_core_type(std::string_view name, const BuiltinEvent& builtin) {
    if (builtin.type == PERF_TYPE_SOFTWARE) return {software_event(std::string(name), builtin.config)};
    Events events;
    for (const Pmu& pmu : hybrid()) {
      Event& event = events.emplace_back(pmu.blank_event());
      event.name = fmt::format("{}/{}/", pmu.name(), name);
      event.attr.config = builtin.config;
      if (builtin.type != PERF_TYPE_RAW) place_on_core(builtin, pmu, true, event);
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
};

}  // namespace

Result<std::vector<Event>> parse_events(std::string_view text, const EventSources& sources) {
  return EventParser(sources).parse_list(text);
}

}  // namespace sonde::capture
