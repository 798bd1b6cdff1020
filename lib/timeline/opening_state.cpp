#include "sonde/timeline/opening_state.h"

#include "sonde/base/text.h"
#include "sonde/timeline/fields.h"

namespace sonde::timeline {

void OpeningState::add_marker(const Event& event) {
  const std::string_view text = marker_text(event);
  if (text.starts_with("C|")) counters_[{event.type->name, std::string(text.substr(0, text.rfind('|')))}] = event;
  if (text.starts_with("B|")) open_markers_[event.tid].push_back(event);
  if ((text == "E" || text.starts_with("E|")) && !open_markers_[event.tid].empty()) open_markers_[event.tid].pop_back();
}

void OpeningState::add(const Event& event) {
  const std::string& name = event.type->name;
  if (event.type->kind == EventType::Kind::kSwitch) switches_[event.cpu] = event;
  if (event.type->kind == EventType::Kind::kLoss) switches_.erase(event.cpu);
  if (event.type->kind == EventType::Kind::kMarker) add_marker(event);
  if (name == "cpu_frequency" || name == "cpu_idle")
    counters_[{name, std::to_string(Fields(event).number("cpu_id").value_or(0))}] = event;
  if (name == "clock_set_rate" || name == "clk_set_rate")
    counters_[{name, std::string(Fields(event).text("name"))}] = event;
}

void OpeningState::restate(uint64_t time, const Trace::Visit& visit) {
  const auto repeat = [&](Event event) {
    event.time = time;
    visit(event);
  };
  for (const auto& [cpu, event] : switches_) {
    const std::optional<Switch> change = read_switch(event);
    if (!change || change->next_tid == 0) continue;
    // From idle, since the thread that left then may be in any state by now.
    const std::string text =
        fmt::format("prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> next_comm={} next_pid={} next_prio={}",
                    change->next_name, change->next_tid, change->next_priority);
    repeat({.cpu = cpu, .type = &switch_type_, .payload = text});
  }
  for (const auto& [key, event] : counters_) repeat(event);
  for (const auto& [tid, events] : open_markers_)
    for (const Event& event : events) repeat(event);
}

}  // namespace sonde::timeline
