#include "sonde/timeline/opening_state.h"

#include <absl/container/flat_hash_set.h>

#include <map>

#include "sonde/base/text.h"
#include "sonde/timeline/fields.h"

namespace sonde::timeline {
namespace {

constexpr int32_t kUsualPriority = 120;

struct Runner {
  std::string name = "swapper";
  int32_t tid = 0, priority = kUsualPriority;
};
using RunnersByCpu = std::map<uint32_t, Runner>;

// The idle task is left runnable. Of a thread nothing is known, and most sleep.
void visit_switch(uint64_t time, uint32_t cpu, const Runner& from, const Runner& to, const EventType& type,
                  const Trace::Visit& visit) {
  const std::string text =
      fmt::format("prev_comm={} prev_pid={} prev_prio={} prev_state={} ==> next_comm={} next_pid={} next_prio={}",
                  from.name, from.tid, from.priority, from.tid == 0 ? 'R' : 'S', to.name, to.tid, to.priority);
  visit({.time = time, .cpu = cpu, .tid = from.tid, .type = &type, .payload = text});
}

// Who had each CPU before its first switch. As on the page, that is told only by a trace that has every switch.
class FirstRunners {
 public:
  void add(const Event& event) {
    if (!start_) start_ = event.time;
    const auto [entry, is_new] = cpus_.try_emplace(event.cpu);
    Cpu& cpu = entry->second;
    if (is_new) cpu.first = Runner{std::string(event.task), event.tid};
    const bool is_loss = event.type->kind == EventType::Kind::kLoss;
    if (cpu.is_opening && cpu.first && (is_loss || cpu.first->tid != event.tid)) cpu.first.reset();
    if (is_loss) cpu.running.reset();
    if (const std::optional<Switch> change = read_switch(event)) add_switch(cpu, event.time, *change);
  }

  uint64_t start() const { return start_.value_or(0); }

  RunnersByCpu finish(const Trace& trace) const {
    RunnersByCpu runners;
    if (trace.partial_schedule || trace.lost_elsewhere != 0 || lacks_switches_ || switched_.empty()) return runners;
    for (const auto& [number, cpu] : cpus_)
      if (cpu.first && cpu.first->tid != 0 && !(cpu.is_opening && switched_.contains(cpu.first->tid)))
        runners[number] = *cpu.first;
    return runners;
  }

 private:
  struct Cpu {
    std::optional<Runner> first;  // nothing once the trace says otherwise
    std::optional<int32_t> running;
    bool is_opening = true;
  };

  void add_switch(Cpu& cpu, uint64_t time, const Switch& change) {
    if (cpu.is_opening) {
      const bool has_run = cpu.first && time > start() && !switched_.contains(change.prev_tid);
      cpu.first.reset();
      if (has_run) cpu.first = Runner{std::string(change.prev_name), change.prev_tid, change.prev_priority};
      switched_.insert(change.prev_tid);
    }
    lacks_switches_ |= cpu.running.value_or(change.prev_tid) != change.prev_tid;
    cpu.is_opening = false;
    cpu.running = change.next_tid;
    switched_.insert(change.next_tid);
  }

  absl::flat_hash_map<uint32_t, Cpu> cpus_;
  absl::flat_hash_set<int32_t> switched_;
  std::optional<uint64_t> start_;
  bool lacks_switches_ = false;
};

// Follows every event, and says what holds whenever one lies past the edge of a window.
class WindowEdges {
 public:
  WindowEdges(const Trace& trace, const FirstRunners& first, const EventType& switch_type, const Trace::Visit& visit)
      : windows_(trace.windows),
        start_(first.start()),
        runners_(first.finish(trace)),
        switch_type_(switch_type),
        visit_(visit) {}

  void add(const Event& event) {
    while (!windows_.empty() && event.time >= windows_.front().first) {
      const replay::TimeRange window = windows_.front();
      if (!is_open_ && window.last >= start_) open(std::max(window.first, start_));
      if (event.time <= window.last) break;
      if (is_open_) close(window.last);
      windows_ = windows_.subspan(1);
    }
    follow(event);
  }

 private:
  void follow(const Event& event) {
    const std::string& name = event.type->name;
    if (const std::optional<Switch> change = read_switch(event))
      runners_[event.cpu] = {std::string(change->next_name), change->next_tid, change->next_priority};
    if (event.type->kind == EventType::Kind::kLoss) runners_.erase(event.cpu);
    if (event.type->kind == EventType::Kind::kMarker) follow_marker(event);
    if (name == "cpu_frequency" || name == "cpu_idle")
      counters_[{name, std::to_string(Fields(event).number("cpu_id").value_or(0))}] = event;
    if (name == "clock_set_rate" || name == "clk_set_rate")
      counters_[{name, std::string(Fields(event).text("name"))}] = event;
  }

  void follow_marker(const Event& event) {
    const std::string_view text = marker_text(event);
    if (text.starts_with("C|")) counters_[{event.type->name, std::string(text.substr(0, text.rfind('|')))}] = event;
    std::vector<Event>& open = open_markers_[event.tid];
    if (text.starts_with("B|")) open.push_back(event);
    if ((text == "E" || text.starts_with("E|")) && !open.empty()) open.pop_back();
  }

  void repeat(Event event, uint64_t time) const {
    event.time = time;
    visit_(event);
  }

  void open(uint64_t time) {
    is_open_ = true;
    for (const auto& [cpu, runner] : runners_)
      if (runner.tid != 0) visit_switch(time, cpu, {}, runner, switch_type_, visit_);
    for (const auto& [key, event] : counters_) repeat(event, time);
    for (const auto& [tid, events] : open_markers_)
      for (const Event& event : events) repeat(event, time);
  }

  void close(uint64_t time) {
    is_open_ = false;
    for (const auto& [tid, events] : open_markers_)
      for (const Event& event : events)
        visit_({.time = time, .cpu = event.cpu, .tid = tid, .type = &marker_type_, .payload = "E"});
    for (const auto& [cpu, runner] : runners_)
      if (runner.tid != 0) visit_switch(time, cpu, runner, {}, switch_type_, visit_);
  }

  std::span<const replay::TimeRange> windows_;  // those that have not ended
  uint64_t start_;
  RunnersByCpu runners_;
  const EventType& switch_type_;
  const EventType marker_type_{std::string(kMarkerEvent), EventType::Kind::kMarker};
  const Trace::Visit& visit_;
  bool is_open_ = false;
  std::map<std::pair<std::string, std::string>, Event> counters_;  // by event and by what it is of
  std::map<int32_t, std::vector<Event>> open_markers_;             // by thread
};

}  // namespace

const Trace::Totals& for_each_with_state(Trace& trace, const Trace::Visit& visit, const Trace::Visit& visit_late) {
  const EventType switch_type{"sched_switch", EventType::Kind::kSwitch};
  FirstRunners first;
  const auto find_first = [&](const Event& event) { first.add(event); };
  if (trace.windows.empty()) {
    trace.for_each([&](const Event& event) {
      find_first(event);
      visit(event);
    });
    for (const auto& [cpu, runner] : first.finish(trace))
      visit_switch(first.start(), cpu, {}, runner, switch_type, visit_late);
    return trace.totals();
  }
  trace.for_each(find_first, find_first);
  WindowEdges edges(trace, first, switch_type, visit);
  const auto follow = [&](const Event& event) { edges.add(event); };
  const auto follow_and_visit = [&](const Event& event) {
    follow(event);
    visit(event);
  };
  return trace.for_each(follow_and_visit, follow);
}

}  // namespace sonde::timeline
