#include "event_terms.h"

#include <algorithm>

#include "pmu.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/capture/sample_fields.h"

namespace sonde::capture {
namespace {

constexpr std::string_view kModifierLetters = "ukhpPGHIDeSW";
// With one that only perf has, so that it is refused as a modifier and not as an unknown event.
constexpr std::string_view kPerfModifierLetters = "ukhpPGHIDeSWb";
constexpr size_t kGreatestPrecision = 3;

Result<CallGraph> parse_own_call_graph(std::string_view text) {
  if (text == "no") return CallGraph::kNone;
  if (text == "fp") return CallGraph::kFramePointers;
  if (text == "dwarf") return CallGraph::kStackCopy;
  if (text == "lbr") return CallGraph::kBranchStack;
  return usage_error("'call-graph' is fp, dwarf, lbr or no");
}

Result<uint64_t> term_in_range(std::string_view key, std::string_view text, uint64_t most) {
  const std::optional<uint64_t> value = parse_term_value(text);
  if (!value || *value == 0) return usage_error("'{}' needs a number above 0", key);
  if (*value > most) return usage_error("'{}' is {} at most", key, most);
  return *value;
}

}  // namespace

bool is_modifiers(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kPerfModifierLetters) == std::string_view::npos;
}

Status apply_modifiers(std::string_view modifiers, Event& event) {
  if (const size_t unknown = modifiers.find_first_not_of(kModifierLetters); unknown != std::string_view::npos)
    return usage_error("sonde has no event modifier '{}'", modifiers[unknown])
        .with_hint("the modifiers are u, k, h, p, P, G, H, I, D, e, S and W");
  const auto has = [&](char letter) { return modifiers.find(letter) != std::string_view::npos; };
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
    event.machines_chosen = true;
  }
  attr.exclude_idle |= has('I');
  attr.pinned |= has('D') && !event.follows_leader;
  attr.exclusive |= has('e') && !event.follows_leader;
  event.reads_counts |= has('S');
  event.in_weak_group |= has('W');
  return {};
}

Result<bool> apply_common_term(std::string_view term, Event& event) {
  constexpr uint64_t kLargestStackCopy = 65528;
  const std::string_view key = take_until(term, '=');
  if (key == "name") {
    if (term.size() >= 2 && term.front() == '\'' && term.back() == '\'') term = term.substr(1, term.size() - 2);
    if (term.empty()) return usage_error("'name' needs a value");
    event.name = term;
  } else if (key == "period" || key == "freq") {
    event.attr.freq = key == "freq";
    event.attr.sample_period = SONDE_TRY(term_in_range(key, term, UINT64_MAX));
  } else if (key == "call-graph") {
    event.call_graph = SONDE_TRY(parse_own_call_graph(term));
  } else if (key == "stack-size") {
    event.stack_bytes = align_up(SONDE_TRY(term_in_range(key, term, kLargestStackCopy)), sizeof(uint64_t));
  } else if (key == "max-stack") {
    event.max_frames = SONDE_TRY(term_in_range(key, term, UINT16_MAX));
  } else if (key == "branch_type") {
    event.attr.branch_sample_type = SONDE_TRY(parse_branch_filter(term));
  } else {
    return false;
  }
  return true;
}

}  // namespace sonde::capture
