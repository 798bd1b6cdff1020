#include "groups.h"

#include <algorithm>

#include <span>
#include "pmu.h"

namespace sonde::capture {
namespace {

constexpr uint64_t kEventAndMaskBits = 0xffff;
constexpr uint64_t kSlots = 0x0400, kFirstTopdownMetric = 0x8000, kLastTopdownMetric = 0x8700;
constexpr uint64_t kEventBits = 0xff;

bool has_topdown_config(const Event& event) {
  const uint64_t config = event.attr.config & kEventAndMaskBits;
  return (config & kEventBits) == 0 && config >= kFirstTopdownMetric && config <= kLastTopdownMetric;
}

bool has_slots_config(const Event& event) { return (event.attr.config & kEventAndMaskBits) == kSlots; }

// Empty for an event that may be in any group.
std::string pmu_of(const Event& event) {
  if (event.per_cpu_only) return fmt::format("uncore {}", event.attr.type);
  if (!event.core_type.empty()) return event.core_type;
  return event.is_generic_hardware() || event.attr.type == PERF_TYPE_RAW ? "cpu" : "";
}

void append_group(const std::vector<Event>& members, std::vector<Event>& events) {
  for (const Event& member : members) events.emplace_back(member).follows_leader = &member != &members.front();
}

// Gathers the topdown events of one PMU under a `slots`, which is added where the user has named none.
class TopdownGrouper {
 public:
  TopdownGrouper(const Pmu& pmu, Event slots) : type_(pmu.type()), slots_(std::move(slots)) {}

  std::vector<Event> regroup(const std::vector<Event>& events) const {
    std::vector<std::vector<Event>> groups;
    std::optional<size_t> loose;  // the group of those that were in none
    for (size_t leader = 0; leader < events.size(); leader = end_of_group(events, leader)) {
      const std::vector<Event> group(&events[leader], events.data() + end_of_group(events, leader));
      const bool is_loose = group.size() == 1 && (is_metric(group[0]) || is_slots(group[0]));
      if (is_loose && loose) {
        groups[*loose].push_back(group[0]);
        continue;
      }
      if (is_loose) loose = groups.size();
      groups.push_back(group);
    }
    std::vector<Event> regrouped;
    for (std::vector<Event>& group : groups) {
      put_slots_first(group);
      append_group(group, regrouped);
    }
    return regrouped;
  }

 private:
  bool is_metric(const Event& event) const { return event.attr.type == type_ && has_topdown_config(event); }
  bool is_slots(const Event& event) const { return event.attr.type == type_ && has_slots_config(event); }

  void put_slots_first(std::vector<Event>& group) const {
    const auto metric = std::ranges::find_if(group, [this](const Event& event) { return is_metric(event); });
    if (metric == group.end()) return;
    const auto slots = std::ranges::find_if(group, [this](const Event& event) { return is_slots(event); });
    if (slots != group.end()) {
      std::rotate(group.begin(), slots, slots + 1);
      return;
    }
    // It has to count where its members do.
    Event leader = *metric;
    leader.name = slots_.name;
    leader.family = slots_.family;
    leader.attr.config = slots_.attr.config;
    leader.unit.clear();
    leader.scale = 1;
    group.insert(group.begin(), std::move(leader));
  }

  uint32_t type_;
  Event slots_;
};

}  // namespace

size_t end_of_group(const std::vector<Event>& events, size_t leader) {
  size_t end = leader + 1;
  while (end < events.size() && events[end].follows_leader) ++end;
  return end;
}

bool is_topdown(const Event& event) {
  return event.attr.type >= PERF_TYPE_RAW && !event.per_cpu_only &&
         (has_slots_config(event) || has_topdown_config(event));
}

std::vector<Event> group_by_pmu(const std::vector<Event>& members) {
  std::vector<const Event*> firsts;  // of each PMU
  for (const Event& member : members) {
    const auto has_its_pmu = [&](const Event* first) { return pmu_of(*first) == pmu_of(member); };
    if (!pmu_of(member).empty() && std::ranges::none_of(firsts, has_its_pmu)) firsts.push_back(&member);
  }
  // The others go with each type of core. An uncore group counts on one CPU of a socket, and would confine them to it.
  const Event no_pmu = software_event("", PERF_COUNT_SW_DUMMY);
  if (std::ranges::all_of(firsts, &Event::per_cpu_only)) firsts.push_back(&no_pmu);

  std::vector<Event> events;
  for (const Event* first : firsts) {
    std::vector<Event> group;
    for (Event member : members) {
      const bool joins = pmu_of(member).empty() && !first->per_cpu_only && member.tool == Tool::kNone;
      if (!joins && (pmu_of(member).empty() || pmu_of(member) != pmu_of(*first))) continue;
      if (joins && first != &no_pmu) {
        member.cpus = first->cpus;
        member.needs_cpu = first->needs_cpu;
      }
      group.push_back(std::move(member));
    }
    append_group(group, events);
  }
  for (const Event& member : members)
    if (member.tool != Tool::kNone) events.push_back(member);
  return events;
}

void choose_group_samplers(std::vector<Event>& events) {
  for (size_t leader = 0; leader < events.size(); leader = end_of_group(events, leader)) {
    const std::span<Event> group(&events[leader], end_of_group(events, leader) - leader);
    if (!group.front().reads_counts) continue;
    // `slots` has to lead, but cannot sample for the topdown events.
    auto sampler = std::ranges::find_if_not(group, is_topdown);
    if (sampler == group.end()) sampler = group.begin();
    for (Event& member : group) {
      member.reads_counts = true;
      member.only_read = &member != &*sampler;
    }
  }
}

Status lead_topdown_with_slots(std::vector<Event>& events, const EventSources& sources) {
  if (std::ranges::none_of(events, has_topdown_config)) return {};
  for (const Pmu& pmu : Pmu::load_all(sources.pmu_root)) {
    if (!pmu.is_core() || !pmu.has_event("slots")) continue;
    Event slots = pmu.blank_event();
    slots.name = pmu.name() == "cpu" ? "slots" : fmt::format("{}/slots/", pmu.name());
    SONDE_TRY(pmu.apply("slots", slots));
    events = TopdownGrouper(pmu, std::move(slots)).regroup(events);
  }
  return {};
}

}  // namespace sonde::capture
