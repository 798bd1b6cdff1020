#include "schedule_builder.h"

#include <algorithm>

namespace sonde::timeline {

namespace {

Wakeup::Cause cause_of(const Event& wakeup) {
  using enum Wakeup::Cause;
  const Context context = context_of(wakeup);
  if (context == Context::kTask && wakeup.tid != 0) return kThread;
  if (wakeup.type->name != "sched_waking") return kInterruptOrOtherCpu;
  return context == Context::kSoftInterrupt ? kSoftInterrupt : kInterrupt;
}

}  // namespace

ScheduleBuilder::ScheduleBuilder(Timeline& timeline)
    : timeline_(timeline),
      running_(timeline.names.intern("Running")),
      runnable_(timeline.names.intern(TaskState{}.describe())),
      preempted_(timeline.names.intern(TaskState{TaskState::bit('+')}.describe())) {}

Track& ScheduleBuilder::track_of(uint32_t cpu) {
  Track*& track = cpus_[cpu].track;
  if (!track) {
    track = &timeline_.track(Track::Owner::kCpu, cpu, Track::Kind::kCpu);
    track->lanes.resize(1);
  }
  return *track;
}

void ScheduleBuilder::advance(const Event& event) {
  if (!first_time_) first_time_ = event.time;
  if (event.type->kind == EventType::Kind::kLoss) return;
  Cpu& cpu = cpus_[event.cpu];
  if (!cpu.seen) {
    cpu.since = event.time;
    cpu.first_event = event.time;
    cpu.first_task = event.tid;
    cpu.name = timeline_.names.intern(event.task);
  }
  if (cpu.is_opening && cpu.first_task != event.tid) cpu.first_task.reset();
  cpu.seen = true;
  cpu.last_event = event.time;
}

void ScheduleBuilder::add_run(uint32_t cpu, int32_t tid, uint64_t end, uint32_t detail) {
  Lane& lane = track_of(cpu).lanes[0];
  if (tid != 0) lane.push_back({cpus_[cpu].since, end, cpus_[cpu].name, detail, static_cast<uint32_t>(tid)});
}

void ScheduleBuilder::enter_state(int32_t tid, uint32_t state, uint64_t time, uint32_t cpu) {
  if (tid == 0) return;
  Thread& thread = threads_[tid];
  if (!thread.track) {
    thread.track = &timeline_.track(Track::Owner::kThread, tid, Track::Kind::kState);
    thread.track->lanes.resize(1);
  }
  time = std::max(time, thread.state.start);
  thread.state.end = time;
  if (thread.state.name != 0) thread.track->lanes[0].push_back(thread.state);
  thread.state = {.start = time, .name = state, .link = cpu};
}

uint32_t ScheduleBuilder::run_detail(int32_t priority, TaskState state) {
  uint32_t& detail = run_details_[{priority, state.bits}];
  if (detail == 0)
    detail = timeline_.details.intern(fmt::format("priority {}; afterwards: {}", priority, state.describe()));
  return detail;
}

void ScheduleBuilder::leave_cpu(const Event& event, const Switch& change) {
  const TaskState state = state_of(event, change);
  Cpu& cpu = cpus_[event.cpu];
  if (!cpu.running) enter_state(change.prev_tid, running_, cpu.since, event.cpu);
  if (cpu.running.value_or(change.prev_tid) != change.prev_tid) {
    lacks_switches_ = true;
    add_unknown(event.cpu, cpu.since, event.time);
  }
  if (cpu.running.value_or(change.prev_tid) == change.prev_tid) {
    cpu.name = timeline_.names.intern(change.prev_name);
    add_run(event.cpu, change.prev_tid, event.time, run_detail(change.prev_priority, state));
  } else if (const auto other = threads_.find(*cpu.running);
             other != threads_.end() && other->second.state.name == running_ && other->second.state.link == event.cpu) {
    // A filter hid the switches between, so there is no telling how long that thread ran.
    other->second.state.name = 0;
  }
  enter_state(change.prev_tid, state.dead() ? 0 : timeline_.names.intern(state.describe()), event.time, event.cpu);
  if (const auto prev = threads_.find(change.prev_tid); prev != threads_.end()) {
    prev->second.wakeup = state.runnable() ? std::nullopt : prev->second.early_wakeup;
    if (prev->second.wakeup) enter_state(change.prev_tid, runnable_, event.time, event.cpu);
    prev->second.early_wakeup.reset();
  }
}

void ScheduleBuilder::complete_wakeup(const Event& event, int32_t tid) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  std::optional<Wakeup>& wakeup = thread->second.wakeup;
  if (!wakeup) return;
  wakeup->run_time = event.time;
  wakeup->run_cpu = event.cpu;
  timeline_.wakeups.push_back(*wakeup);
  wakeup.reset();
}

void ScheduleBuilder::on_switch(const Event& event, const Switch& change) {
  leave_cpu(event, change);
  enter_state(change.next_tid, running_, event.time, event.cpu);
  complete_wakeup(event, change.next_tid);
  Cpu& cpu = cpus_[event.cpu];
  has_switches_ = true;
  cpu.is_opening = false;
  cpu.running = change.next_tid;
  cpu.since = event.time;
  cpu.name = timeline_.names.intern(change.next_name);
}

void ScheduleBuilder::on_wakeup(const Event& event, int32_t wakee) {
  if (wakee == 0) return;
  Thread& thread = threads_[wakee];
  const Wakeup wakeup{
      .time = event.time, .waker = event.tid, .wakee = wakee, .waker_cpu = event.cpu, .cause = cause_of(event)};
  if (thread.state.name == running_) {
    // sched_waking starts a wakeup and sched_wakeup ends it. One that ends now had nothing to do.
    const bool may_outlast_switch = event.type->name == "sched_waking" && event.tid != wakee;
    thread.early_wakeup = may_outlast_switch ? std::optional(wakeup) : std::nullopt;
  } else if (thread.state.name != runnable_ && thread.state.name != preempted_) {
    thread.wakeup = wakeup;
    enter_state(wakee, runnable_, event.time, event.cpu);
  }
}

void ScheduleBuilder::on_loss(const Event& event) {
  track_of(event.cpu);
  Cpu& cpu = cpus_[event.cpu];
  const uint64_t start = cpu.seen ? cpu.last_event : first_time_.value_or(event.time);
  timeline_.gaps.push_back({start, event.time, event.lost, event.cpu});
  if (const auto tid = cpu.running)
    add_run(event.cpu, *tid, start, 0);
  else if (cpu.seen)
    add_unknown(event.cpu, cpu.since, start);
  if (cpu.is_opening) cpu.first_task.reset();
  if (!cpu.seen) cpu.first_event = start;
  cpu.is_opening = false;
  cpu.running.reset();
  // Any thread that was last seen here may have done anything since.
  std::vector<int32_t> affected;
  for (const auto& [tid, thread] : threads_)
    if (thread.state.name != 0 && thread.state.link == event.cpu) affected.push_back(tid);
  for (const int32_t tid : affected) {
    enter_state(tid, 0, start, event.cpu);
    threads_[tid].wakeup.reset();
  }
  cpu.since = event.time;
  cpu.last_event = event.time;
  cpu.seen = true;
}

void ScheduleBuilder::add_unknown(uint32_t cpu, uint64_t start, uint64_t end) {
  track_of(cpu);
  if (start < end) timeline_.unknown.push_back({start, end, 0, cpu});
}

void ScheduleBuilder::finish_cpu(uint32_t number, uint64_t end, bool is_whole) {
  Cpu& cpu = cpus_[number];
  // With no switch at all, it has had one task throughout, unless that was seen anywhere else.
  if (cpu.is_opening && is_whole && cpu.first_task && !threads_.contains(*cpu.first_task)) {
    cpu.running = cpu.first_task;
    enter_state(*cpu.first_task, running_, cpu.since, number);
  } else if (cpu.is_opening) {
    cpu.first_task.reset();
  }
  if (cpu.running)
    add_run(number, *cpu.running, end, timeline_.details.intern("still running when the trace ended"));
  else
    add_unknown(number, cpu.since, end);
}

// The task of a CPU's first event was there from the start. False where the trace says otherwise.
bool ScheduleBuilder::extend_to_start(uint32_t number) {
  const Cpu& cpu = cpus_[number];
  if (!cpu.first_task || !first_time_) return false;
  if (*cpu.first_task == 0) return true;
  const auto thread = threads_.find(*cpu.first_task);
  if (thread == threads_.end() || !thread->second.track || cpu.track->lanes[0].empty()) return false;
  Lane& states = thread->second.track->lanes[0];
  // A thread may be woken while it runs, and until its CPU's first event that looks like a wait.
  const bool was_woken_first = states.size() > 1 && states[0].name == runnable_ && states[1].start == cpu.first_event;
  if (was_woken_first) states.erase(states.begin());
  if (states.empty() || states.front().name != running_ || states.front().link != number) return false;
  states.front().start = *first_time_;
  cpu.track->lanes[0].front().start = *first_time_;
  return true;
}

void ScheduleBuilder::finish(uint64_t end, bool is_whole) {
  is_whole = is_whole && !lacks_switches_;
  std::vector<uint32_t> numbers;
  for (const auto& [number, cpu] : cpus_)
    if (has_switches_) numbers.push_back(number);
  std::ranges::sort(numbers);
  for (const uint32_t number : numbers) finish_cpu(number, end, is_whole);
  for (auto& [tid, thread] : threads_)
    if (thread.track) enter_state(tid, 0, end, 0);
  for (const uint32_t number : numbers)
    if (!is_whole || !extend_to_start(number)) add_unknown(number, first_time_.value_or(0), cpus_[number].first_event);
}

}  // namespace sonde::timeline
