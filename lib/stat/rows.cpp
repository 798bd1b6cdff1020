#include "sonde/stat/rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "sonde/base/text.h"
#include "sonde/capture/topology.h"

namespace sonde::counting {
namespace {

Role role_of_hardware(uint64_t id) {
  switch (id) {
    case PERF_COUNT_HW_CPU_CYCLES:
      return Role::kCycles;
    case PERF_COUNT_HW_INSTRUCTIONS:
      return Role::kInstructions;
    case PERF_COUNT_HW_CACHE_REFERENCES:
      return Role::kCacheReferences;
    case PERF_COUNT_HW_CACHE_MISSES:
      return Role::kCacheMisses;
    case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
      return Role::kBranches;
    case PERF_COUNT_HW_BRANCH_MISSES:
      return Role::kBranchMisses;
    case PERF_COUNT_HW_STALLED_CYCLES_FRONTEND:
      return Role::kFrontendStalls;
    case PERF_COUNT_HW_STALLED_CYCLES_BACKEND:
      return Role::kBackendStalls;
    default:
      return Role::kOther;
  }
}

Role role_of(const capture::Event& event) {
  if (event.is_clock()) return Role::kClock;
  if (event.attr.type == PERF_TYPE_HARDWARE) return role_of_hardware(event.attr.config & PERF_HW_EVENT_MASK);
  const auto cache = capture::CacheConfig::decode(event.attr.config);
  if (event.attr.type != PERF_TYPE_HW_CACHE || cache.operation != PERF_COUNT_HW_CACHE_OP_READ) return Role::kOther;
  return cache.result == PERF_COUNT_HW_CACHE_RESULT_MISS ? Role::kCacheLoadMisses : Role::kCacheLoads;
}

uint64_t scope_of(const perf_event_attr& attr) {
  enum : uint64_t { kWithoutUser = 1, kWithoutKernel = 2, kWithoutHypervisor = 4 };
  uint64_t scope = 0;
  if (attr.exclude_user) scope |= kWithoutUser;
  if (attr.exclude_kernel) scope |= kWithoutKernel;
  if (attr.exclude_hv) scope |= kWithoutHypervisor;
  return scope;
}

// These happen only in the kernel. With the kernel left out they would read 0, which is not their count.
bool cannot_be_seen(const capture::Event& event) {
  return event.attr.exclude_kernel && !event.levels_chosen &&
         (event.is_software(PERF_COUNT_SW_CONTEXT_SWITCHES) || event.is_software(PERF_COUNT_SW_CPU_MIGRATIONS) ||
          event.is_software(PERF_COUNT_SW_CGROUP_SWITCHES));
}

// A part of the machine, or a thread.
struct Part {
  std::vector<int> numbers;  // which order the parts
  std::string name;
  bool operator<(const Part& other) const { return numbers < other.numbers; }
};

Part part_with(int cpu, const RowOptions& options, const capture::Kernel& kernel) {
  const auto number = [&](std::string_view name) { return capture::topology_number(kernel, cpu, name); };
  if (options.aggregation == Aggregation::kCpu) return {{cpu}, std::to_string(cpu)};
  if (options.aggregation == Aggregation::kNode) {
    const int node = capture::node_of(kernel, cpu);
    return {{node}, fmt::format("N{}", node)};
  }
  Part part;
  const auto narrow = [&](std::string_view label, int value) {
    part.numbers.push_back(value);
    part.name += fmt::format("{}{}", label, value);
  };
  narrow("S", number("physical_package_id"));
  if (options.aggregation == Aggregation::kSocket) return part;
  narrow("-D", std::max(number("die_id"), 0));
  if (options.aggregation == Aggregation::kCluster) narrow("-CLS", number("cluster_id"));
  if (options.aggregation == Aggregation::kCore) {
    part.numbers.push_back(number("cluster_id"));  // on Arm, each cluster numbers its cores from 0
    narrow("-C", number("core_id"));
  }
  if (options.aggregation == Aggregation::kCache) {
    const capture::CachePlace cache = capture::cache_of(kernel, cpu, options.cache_level);
    narrow("-L", cache.level);
    narrow("-ID", cache.id);
  }
  return part;
}

}  // namespace

Count row_for(const capture::Event& event) {
  Count row{event.name, event.unit, event.cgroup};
  row.scale = event.scale;
  row.core_type = event.core_type;
  row.attr = event.attr;
  if (event.is_clock()) {
    row.unit = "msec";
    row.scale = 1.0 / kNanosPerMilli;
  }
  row.role = role_of(event);
  if (event.attr.type == PERF_TYPE_HW_CACHE) row.cache = capture::CacheConfig::decode(event.attr.config).cache;
  row.scope = scope_of(event.attr);
  return row;
}

capture::Event presence_event() {
  capture::Event event = capture::software_event("dummy", PERF_COUNT_SW_DUMMY);
  event.hidden = true;
  event.attr.exclude_kernel = true;
  event.attr.exclude_hv = true;
  return event;
}

bool needs_presence(const std::vector<capture::Event>& events, const capture::Target& target) {
  return !target.system_wide() && (!target.cpus.empty() || std::ranges::any_of(events, &capture::Event::needs_cpu));
}

class Rows::Builder {
 public:
  Builder(const capture::EventSet& set, const RowOptions& options) : set_(set), options_(options) {}

  Result<Rows> build(const std::vector<capture::Event>& events) {
    SONDE_TRY(find_all_parts());
    std::vector<size_t> line_of_event;  // of the set
    for (const capture::Event& event : events) {
      const bool is_tool = event.tool != capture::Tool::kNone;
      const size_t line = line_for(is_tool ? event : set_.events()[line_of_event.size()]);
      if (!is_tool) line_of_event.push_back(line);
    }
    for (size_t index = 0; index < set_.counters().size(); ++index) {
      const capture::Counter& counter = set_.counters()[index];
      if (counter.event < line_of_event.size())
        lines_[line_of_event[counter.event]].counters[part_of(counter.tid, counter.cpu)].push_back(index);
    }
    return lay_out();
  }

 private:
  // An event, or several that add up.
  struct Line {
    Count count;
    capture::Tool tool;
    std::set<std::pair<uint32_t, std::string>> pmus;  // by type and by type of core
    std::map<Part, std::vector<size_t>> counters;
  };

  Status find_all_parts() {
    if (options_.aggregation == Aggregation::kThread) {
      for (const capture::Thread& thread : set_.threads()) all_parts_.insert(part_of(thread.tid, capture::kAnyCpu));
      return {};
    }
    const std::vector<int>& chosen = set_.target().cpus;
    for (const int cpu : chosen.empty() ? SONDE_TRY(set_.kernel().online_cpus()) : chosen)
      all_parts_.insert(part_of(capture::kAnyTask, cpu));
    return {};
  }

  Part part_of(int tid, int cpu) {
    if (options_.aggregation == Aggregation::kGlobal) return {};
    const bool by_thread = options_.aggregation == Aggregation::kThread;
    const auto [known, added] = parts_.try_emplace(by_thread ? tid : cpu);
    if (added)
      known->second = by_thread ? Part{{tid}, fmt::format("{}-{}", capture::status_field(tid, "Name"), tid)}
                                : part_with(cpu, options_, set_.kernel());
    return known->second;
  }

  size_t line_for(const capture::Event& event) {
    Count count = row_for(event);
    const std::pair pmu{event.attr.type, event.core_type};
    const bool merges =
        !event.family.empty() &&
        (event.core_type.empty() ? !options_.keeps_boxes_apart && options_.aggregation != Aggregation::kCpu
                                 : options_.merges_core_types);
    if (merges) {
      count.event = event.family;
      count.core_type.clear();
      // An event that the user has named twice stays two.
      for (Line& line : lines_)
        if (line.count.event == count.event && line.count.cgroup == count.cgroup && line.pmus.insert(pmu).second)
          return &line - lines_.data();
    }
    lines_.push_back({std::move(count), event.tool, {pmu}});
    return lines_.size() - 1;
  }

  void add_row(const Line& line, const Part& part, Rows& rows) const {
    const auto counters = line.counters.find(part);
    const bool is_tool = line.tool != capture::Tool::kNone;
    const bool is_first_part = !(*all_parts_.begin() < part);
    if (is_tool ? !is_first_part : counters == line.counters.end() && !line.counters.empty()) return;
    const size_t row = rows.blank_.counts.size();
    Count& count = rows.blank_.counts.emplace_back(line.count);
    count.place = part.name;
    count.supported = is_tool || !line.counters.empty();
    if (is_tool) rows.tool_rows_.emplace_back(row, line.tool);
    if (counters == line.counters.end()) return;
    std::set<int> cpus;
    for (const size_t counter : counters->second) {
      rows.row_of_counter_[counter] = row;
      cpus.insert(set_.counters()[counter].cpu);
    }
    count.place_cpus = cpus.size();
  }

  // As in perf, CPUs and threads are listed under each event, and events under each larger part.
  Rows lay_out() {
    for (const Line& line : lines_)
      for (const auto& [part, counters] : line.counters) all_parts_.insert(part);
    Rows rows;
    rows.options_ = options_;
    rows.blank_.aggregation = options_.aggregation;
    rows.row_of_counter_.resize(set_.counters().size());
    if (options_.aggregation == Aggregation::kCpu || options_.aggregation == Aggregation::kThread) {
      for (const Line& line : lines_)
        for (const Part& part : all_parts_) add_row(line, part, rows);
    } else {
      for (const Part& part : all_parts_)
        for (const Line& line : lines_) add_row(line, part, rows);
    }
    return rows;
  }

  const capture::EventSet& set_;
  const RowOptions& options_;
  std::map<int, Part> parts_;  // by CPU or by thread
  std::set<Part> all_parts_;
  std::vector<Line> lines_;
};

Result<Rows> Rows::of(const std::vector<capture::Event>& events, const capture::EventSet& set,
                      const RowOptions& options) {
  return Builder(set, options).build(events);
}

std::vector<Total> Rows::add_up(const capture::EventSet& set, const std::vector<capture::Reading>& moved,
                                const std::vector<uint64_t>& tools) const {
  const std::vector<capture::Counter>& counters = set.counters();
  std::map<std::pair<int, int>, uint64_t> presence;  // by thread and CPU
  // The types of core share a task's time, so merged they are one counter that ran for the sum of theirs.
  std::map<std::pair<size_t, int>, capture::Reading> merged;  // by row and thread
  for (size_t index = 0; index < counters.size(); ++index)
    if (set.events()[counters[index].event].hidden)
      presence[{counters[index].tid, counters[index].cpu}] = moved[index].running;

  std::vector<Total> totals(blank_.counts.size());
  for (size_t index = 0; index < counters.size(); ++index) {
    const capture::Counter& counter = counters[index];
    const capture::Event& event = set.events()[counter.event];
    const std::optional<size_t> row = row_of_counter_[index];
    if (!row || cannot_be_seen(event)) continue;
    capture::Reading reading = moved[index];
    if (const auto there = presence.find({counter.tid, counter.cpu}); there != presence.end()) {
      const bool can_share = event.attr.type != PERF_TYPE_SOFTWARE && !event.is_tracepoint();
      reading.enabled = can_share ? std::max(there->second, reading.running) : reading.running;
    }
    if (counter.cpu != capture::kAnyCpu || event.core_type == blank_.counts[*row].core_type) {
      totals[*row].add(reading.value, reading.enabled, reading.running, options_.scale);
      continue;
    }
    capture::Reading& sum = merged[{*row, counter.tid}];
    sum.value += reading.value;
    sum.running += reading.running;
    sum.enabled = std::max({sum.enabled, reading.enabled, sum.running});
  }
  for (const auto& [where, sum] : merged) totals[where.first].add(sum.value, sum.enabled, sum.running, options_.scale);
  for (const auto& [row, tool] : tool_rows_) {
    const uint64_t elapsed = tools[static_cast<size_t>(capture::Tool::kDuration)];
    totals[row].add(tools[static_cast<size_t>(tool)], elapsed, elapsed);
  }
  return totals;
}

}  // namespace sonde::counting
