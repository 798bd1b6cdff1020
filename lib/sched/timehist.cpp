// Which events are shown and counted. timehist_output.cpp has their lines.
#include "sonde/sched/timehist.h"

#include <algorithm>

namespace sonde::sched {
namespace {

bool is_among(const std::vector<int>& chosen, int value) {
  return chosen.empty() || std::ranges::count(chosen, value) != 0;
}

}  // namespace

void Timehist::start() {
  if (options_.json)
    json_.begin_object().key("events").begin_array();
  else if (!shown_.only_summary)
    print_heading();
}

uint32_t Timehist::cpu_count() const {
  constexpr uint32_t kMostCpus = 8192;  // a damaged file may say anything
  return std::min<uint32_t>(replay().metadata().cpus_online, kMostCpus);
}

int32_t Timehist::pid_of(int32_t tid) const {
  const script::ScheduledThread* thread = find_thread(tid);
  return thread && thread->pid >= 0 ? thread->pid : tid;
}

bool Timehist::admits_thread(int32_t tid) const {
  return is_among(shown_.tids, tid) && is_among(shown_.pids, pid_of(tid));
}

void Timehist::on_switch(const replay::Sample& sample, const script::SwitchEvent& event) {
  summary_.add_moment(std::clamp(sample.time, options_.time.first, options_.time.last));
  if (event.next.tid == 0 && event.previous.is_observed) last_before_idle_[sample.cpu] = event.previous.tid;
}

// The idle time that follows a thread's last turn is its own too.
bool Timehist::still_needs(int32_t tid) const {
  return std::ranges::any_of(last_before_idle_, [tid](const auto& entry) { return entry.second == tid; });
}

// False where the turn is not to be shown.
bool Timehist::add_to_summary(const Turn& turn) {
  const bool is_idle = turn.thread.tid == 0;
  if (shown_.only_idle) {
    const auto before = last_before_idle_.find(turn.cpu);
    if (!is_idle || before == last_before_idle_.end() || before->second == 0) return false;
    summary_.add_run(before->second, {.start = turn.run.start}, turn.end);
  }
  if (is_idle)
    summary_.add_idle(turn.cpu, turn.run, turn.end);
  else
    summary_.add_run(turn.thread.tid, turn.run, turn.end);
  return true;
}

void Timehist::on_run(const replay::Sample& end, const script::ScheduledThread& thread,
                      const script::SwitchEvent& event) {
  const replay::TimeRange& range = options_.time;
  const bool is_in_range = end.time >= range.first && thread.run.start.value_or(end.time) <= range.last;
  if (!is_in_range || !options_.admits_cpu(end.cpu) || !admits_thread(thread.tid) ||
      !is_among(shown_.priorities, thread.run.first_priority.value_or(event.previous.priority)))
    return;
  Turn turn{thread, thread.run, std::min(end.time, range.last), end.cpu};
  if (turn.run.start) turn.run.start = std::min(std::max(*turn.run.start, range.first), turn.end);
  if (!add_to_summary(turn) || shown_.only_summary) return;
  stack_.clear();
  if (thread.tid != 0) collect_stack(end, stack_);
  if (options_.json)
    write_turn(turn, event);
  else
    print_turn(turn, event);
}

void Timehist::on_wakeup(const replay::Sample& sample, const script::ScheduledThread& thread,
                         const script::Waker& waker) {
  using enum script::Waker::Kind;
  if (!shown_.wakeups || shown_.only_idle || !options_.admits(sample.cpu, sample.time)) return;
  if (!admits_thread(thread.tid) && !(waker.kind == kThread && admits_thread(waker.tid))) return;
  if (options_.json) {
    begin_json_event("wakeup", sample.time, sample.cpu, thread);
    write_waker(waker);
    json_.end_object();
    return;
  }
  std::string by = waker.kind == kSoftInterrupt ? "<softirq>" : "<interrupt>";
  if (waker.kind == kUnknown) by = "<unknown>";
  if (waker.kind == kThread) by = thread_label(waker.name, waker.tid, pid_of(waker.tid));
  print_aside(sample, ' ', by, "awakened: " + thread_label(thread.name, thread.tid, thread.pid));
}

void Timehist::on_migration(const replay::Sample& sample, const script::ScheduledThread& thread,
                            const script::MigrationEvent& event) {
  if (thread.tid == 0 || !options_.admits(sample.cpu, sample.time) || !admits_thread(thread.tid)) return;
  summary_.add_migration(thread.tid);
  if (!shown_.migrations || shown_.only_summary || shown_.only_idle) return;
  if (options_.json) {
    begin_json_event("migration", sample.time, sample.cpu, thread);
    json_.field("from_cpu", event.from_cpu).field("to_cpu", event.to_cpu).end_object();
    return;
  }
  print_aside(sample, 'm', thread_label(sample.thread->name, sample.tid, sample.pid),
              fmt::format("migrated: {} cpu {} => {}", thread_label(thread.name, thread.tid, thread.pid),
                          event.from_cpu, event.to_cpu));
}

void Timehist::on_loss(const replay::Sample& when, uint64_t count) {
  if (shown_.only_summary) return;
  if (options_.json)
    json_.begin_object().field("type", "lost").field("time_ns", when.time).field("count", count).end_object();
  else
    out_.print("{:>15} lost {} events on cpu {}\n", seconds_text(when.time), count, when.cpu);
}

void Timehist::print_end() {
  if (!has_summary()) return;
  const RunSummary::Table of_threads = shown_.state ? RunSummary::Table::kWaits : RunSummary::Table::kRuns;
  summary_.print(shown_.only_idle ? RunSummary::Table::kIdle : of_threads, cpu_count(), out_);
}

void Timehist::write_json_end() {
  json_.end_array();
  if (has_summary()) summary_.write_json(json_);
}

}  // namespace sonde::sched
