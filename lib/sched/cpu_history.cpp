#include "sonde/sched/cpu_history.h"

#include <algorithm>
#include <map>

namespace sonde::sched {

void CpuHistory::add(int32_t number, uint64_t time, const script::SwitchEvent& event) {
  Cpu& cpu = cpus_[number];
  Turn ended{cpu.present ? cpu.present->start : 0, time, event.previous.tid, std::string(event.previous.name)};
  if (event.previous_ran != 0) {
    ended.start = std::max(ended.start, time - std::min(time, event.previous_ran));
    if (cpu.present) {
      cpu.present->end = std::min(cpu.present->start + event.first_ran, ended.start);
      cpu.turns.push_back(*cpu.present);
    }
  }
  const bool start_is_known =
      event.previous_ran != 0 || (cpu.present ? cpu.present->tid == ended.tid : !cpu.is_after_loss);
  if (start_is_known) cpu.turns.push_back(std::move(ended));
  while (cpu.turns.size() > kTurnsKept) cpu.turns.pop_front();
  cpu.present = {time, UINT64_MAX, event.next.tid, std::string(event.next.name)};
  cpu.will_see_its_end = event.next.is_observed;
}

void CpuHistory::forget_present() {
  for (auto& [number, cpu] : cpus_) {
    cpu.present.reset();
    cpu.is_after_loss = true;
  }
}

std::vector<Rival> CpuHistory::rivals_during(const script::Delay& delay) const {
  // Tasks outside our PID namespace have one id between them, so those go by their names.
  std::map<std::pair<int32_t, std::string_view>, Rival> by_task;
  for (size_t index = 0; index < delay.queues.size(); ++index) {
    const auto found = cpus_.find(delay.queues[index].cpu);
    if (found == cpus_.end()) continue;
    const Cpu& cpu = found->second;
    const uint64_t since = delay.queues[index].since;
    const uint64_t until = index + 1 < delay.queues.size() ? delay.queues[index + 1].since : delay.end;
    const auto count = [&](const Turn& turn) {
      const uint64_t start = std::max(turn.start, since), end = std::min(turn.end, until);
      const std::string_view name = turn.tid < 0 ? std::string_view(turn.name) : "";
      if (start < end)
        by_task.try_emplace({turn.tid, name}, Rival{turn.tid, turn.name, 0}).first->second.nanos += end - start;
    };
    if (cpu.present && cpu.will_see_its_end) count(*cpu.present);
    for (auto turn = cpu.turns.rbegin(); turn != cpu.turns.rend() && turn->end > since; ++turn) count(*turn);
  }
  std::vector<Rival> rivals;
  rivals.reserve(by_task.size());
  for (auto& [task, rival] : by_task) rivals.push_back(std::move(rival));
  std::ranges::stable_sort(rivals, std::greater(), &Rival::nanos);
  return rivals;
}

}  // namespace sonde::sched
