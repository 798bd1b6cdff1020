#include "sonde/base/escape.h"
#include "sonde/sched/timehist.h"

namespace sonde::sched {

void Timehist::print_heading() {
  constexpr uint32_t kHexDigits = 16;
  const auto print_line = [this](const std::array<std::string_view, 9>& cells) {
    out_.print("{:>15} {:>6} ", cells[0], cells[1]);
    if (shown_.cpu_visual) out_.print(" {:{}} ", cells[2], cpu_count() + 1);
    out_.print(" {:<30}  ", cells[3]);
    if (shown_.priority) out_.print("{:<8}  ", cells[4]);
    out_.print("{:>9}  {:>9}  {:>9}", cells[5], cells[6], cells[7]);
    if (shown_.state) out_.print("  {:5}", cells[8]);
    out_.write("\n");
  };
  std::string digits;
  for (uint32_t cpu = 0; cpu <= cpu_count(); ++cpu) digits += fmt::format("{:x}", cpu % kHexDigits);
  print_line({"time", "cpu", digits, "task name", "prio", "wait time", "sch delay", "run time", "state"});
  print_line({"", "", "", "[tid/pid]", "", "(msec)", "(msec)", "(msec)", ""});
  print_line({"---------------", "------", std::string(digits.size(), '-'), "------------------------------",
              "--------", "---------", "---------", "---------", "-----"});
}

void Timehist::print_lead(uint64_t time, int32_t cpu, char mark, std::string_view task) {
  out_.print("{:>15} [{:04}] ", seconds_text(time), cpu);
  if (shown_.cpu_visual) {
    std::string marks(cpu_count() + 1, ' ');
    if (static_cast<size_t>(cpu) < marks.size()) marks[cpu] = mark;
    out_.print(" {} ", marks);
  }
  out_.print(" {:<30} ", task);
}

void Timehist::print_turn(const Turn& turn, const script::SwitchEvent& event) {
  const script::ScheduledThread& thread = turn.thread;
  const bool is_idle = thread.tid == 0;
  print_lead(turn.end, turn.cpu, is_idle ? 'i' : 's', thread_label(thread.name, thread.tid, thread.pid));
  if (shown_.priority) {
    const int32_t last = event.previous.priority, first = turn.run.first_priority.value_or(last);
    out_.print(" {:<8} ", first == last ? std::to_string(last) : fmt::format("{}->{}", first, last));
  }
  out_.print("{:>10} {:>10} {:>10} ", millis_text(turn.run.absence), millis_text(turn.run.delay),
             millis_text(turn.end - turn.run.start.value_or(turn.end)));
  if (shown_.state) out_.print(" {:>5} ", is_idle ? "I" : printable({&event.state, 1}));
  if (shown_.next) out_.print(" {:<30}", fmt::format("next: {}[{}]", printable(event.next.name), event.next.tid));
  if (shown_.wakeups && !shown_.next) out_.print("  {:30}", "");
  if (!stack_.empty()) out_.print("   {}", stack_text(stack_));
  out_.write("\n");
}

void Timehist::print_aside(const replay::Sample& sample, char mark, std::string_view task, std::string_view text) {
  print_lead(sample.time, sample.cpu, mark, task);
  out_.print("{:34}{}\n", "", text);
}

void Timehist::begin_json_event(std::string_view type, uint64_t time, int32_t cpu,
                                const script::ScheduledThread& thread) {
  json_.begin_object().field("type", type).field("time_ns", time).field("cpu", cpu);
  json_.field("comm", thread.name).field("tid", thread.tid).field("pid", thread.pid);
}

void Timehist::write_turn(const Turn& turn, const script::SwitchEvent& event) {
  begin_json_event("run", turn.end, turn.cpu, turn.thread);
  if (turn.run.start)
    json_.field("wait_ns", turn.run.absence)
        .field("delay_ns", turn.run.delay)
        .field("run_ns", turn.end - *turn.run.start);
  json_.field("state", std::string_view(&event.state, 1)).field("prio", event.previous.priority);
  json_.field("next_comm", event.next.name).field("next_tid", event.next.tid);
  write_stack(stack_);
  json_.end_object();
}

}  // namespace sonde::sched
