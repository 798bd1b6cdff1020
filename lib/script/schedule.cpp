#include "sonde/script/schedule.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::script {
namespace {

void start_delay(ScheduledThread& thread, uint64_t time, int32_t cpu, std::optional<Waker> waker) {
  thread.state = ScheduledThread::State::kWaiting;
  thread.delay.start = time;
  thread.delay.waker = std::move(waker);
  thread.delay.queues.assign(1, {cpu, time});
}

// Linux before 4.14 has the small letter.
bool is_last_state(char state) { return state == 'Z' || state == 'X' || state == 'x'; }

}  // namespace

void DelayTotals::add(const DelayTotals& more) {
  if (count == 0 || more.longest > longest) {
    longest = more.longest;
    longest_at = more.longest_at;
  }
  count += more.count;
  total += more.total;
}

Status Schedule::begin(replay::Replay& replay, std::string_view recorder) {
  replay_ = &replay;
  decoder_ = ScheduleDecoder::of(replay);
  if (decoder_) {
    // Until the first such record says otherwise.
    has_own_events_only_ = !decoder_->is_fed() && replay.metadata().events.front().attr.context_switch;
    return {};
  }
  return fail("this recording has no sched:sched_switch events").with_hint(fmt::format("record with '{}'", recorder));
}

const ScheduledThread* Schedule::find_thread(int32_t tid) const {
  const auto found = threads_.find(tid);
  return found == threads_.end() ? nullptr : &found->second;
}

ScheduledThread& Schedule::thread_for(const NamedTask& task, int32_t cpu) {
  ScheduledThread& thread = task.tid == 0 ? idle_tasks_[cpu] : threads_[task.tid];
  if (thread.serial == 0) thread.serial = ++thread_count_;
  thread.tid = task.tid;
  if (task.pid >= 0) thread.pid = task.pid;
  if (!task.name.empty() && thread.name != task.name) thread.name = task.name;
  return thread;
}

void Schedule::on_sample(const replay::Sample& sample) {
  std::visit([&](const auto& event) { take(sample, event); }, decoder_->decode(sample));
}

void Schedule::take_switch_record(perfdata::Record record, const replay::Sample& when) {
  if (decoder_->is_fed()) return;
  has_own_events_only_ = record.type() == PERF_RECORD_SWITCH;
  if ((record.misc() & PERF_RECORD_MISC_SWITCH_OUT) || when.tid <= 0) return;
  const ScheduledThread* known = find_thread(when.tid);
  if (has_own_events_only_ || !known || known->state != ScheduledThread::State::kRunning)
    arrive(when, {when.tid, when.thread->name, 0, when.pid}, std::nullopt);
}

void Schedule::take_task_record(perfdata::Record record, const replay::Sample& when) {
  const std::optional<perfdata::TaskRecord> task = perfdata::decode_task(record);
  if (!task) return;
  const auto known = threads_.find(task->tid);
  if (record.type() == PERF_RECORD_EXIT) {
    if (known == threads_.end()) return;
    // From a PID namespace these records may have other ids than the events, and then no switch will come for it.
    if (!has_last_switches_ || known->second.state == ScheduledThread::State::kUnseen) note_exit(known->second);
    return;
  }
  if (known != threads_.end() && known->second.has_exited) end_thread(task->tid);
  thread_for({.tid = task->tid, .pid = task->pid}, when.cpu).parent_pid = task->parent_pid;
}

void Schedule::note_exit(ScheduledThread& thread) {
  thread.has_exited = true;
  exited_.push_back(thread.tid);
  for (size_t waiting = exited_.size(); waiting > kExitedThreadsKept; --waiting) {
    const int32_t tid = exited_.front();
    exited_.pop_front();
    const ScheduledThread* oldest = find_thread(tid);
    if (!oldest || !oldest->has_exited) continue;
    if (still_needs(tid))
      exited_.push_back(tid);
    else
      end_thread(tid);
  }
}

void Schedule::end_thread(int32_t tid) { on_end(threads_.extract(tid).mapped()); }

void Schedule::end_threads() {
  std::vector<int32_t> tids;
  tids.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) tids.push_back(tid);
  std::ranges::sort(tids);
  for (const int32_t tid : tids) end_thread(tid);
}

void Schedule::on_record(perfdata::Record record, const replay::Sample& when) {
  if (record.type() == PERF_RECORD_SWITCH || record.type() == PERF_RECORD_SWITCH_CPU_WIDE)
    take_switch_record(record, when);
  if (record.type() == PERF_RECORD_FORK || record.type() == PERF_RECORD_EXIT) take_task_record(record, when);
  const std::optional<perfdata::Loss> loss = perfdata::decode_loss(record);
  if (!loss || loss->count == 0) return;
  using enum perfdata::LossKind;
  if (loss->kind != kKernel && loss->kind != kShedSamples && loss->kind != kSkipped) return;
  lost_at_ = std::max(lost_at_, when.time);
  on_loss(when, loss->count);
}

void Schedule::take(const replay::Sample& sample, const SwitchEvent& event) {
  on_switch(sample, event);
  if (event.previous.is_observed) leave(sample, event);
  if (event.next.is_observed && !has_own_events_only_) arrive(sample, event.next, event.next.priority);
}

void Schedule::add_withheld_arrival(const replay::Sample& end, const SwitchEvent& event, ScheduledThread& thread) {
  using enum ScheduledThread::State;
  // Its run time comes before this switch, and says only that it runs.
  if (thread.state == kRunning && !thread.left_at && !thread.run.start) thread.state = kUnseen;
  const bool was_waiting = thread.state == kWaiting;
  // The kernel's clock is some microseconds off ours.
  const uint64_t earliest = was_waiting ? thread.delay.start : thread.left_at.value_or(0);
  replay::Sample start = end;
  start.time = std::min(std::max(end.time - std::min(end.time, event.unseen_turn), earliest), end.time);
  NamedTask arriving = event.previous;
  --arriving.turns;
  if (was_waiting && thread.delay.start >= lost_at_ && arriving.turns == thread.turns) ++from_account_;
  arrive(start, arriving, std::nullopt);
}

void Schedule::add_withheld_wakeup(int32_t cpu, const SwitchEvent& event, ScheduledThread& thread) {
  const bool is_of_one_turn = thread.turns != 0 && event.previous.turns == thread.turns + 1;
  if (!is_of_one_turn || event.delayed < thread.delayed || thread.left_at < lost_at_) return;
  const uint64_t arrived_at = thread.run.start.value_or(0);
  start_delay(thread, arrived_at - std::min(event.delayed - thread.delayed, thread.run.absence), cpu, Waker());
  end_delay(arrived_at, cpu, thread);
  thread.state = ScheduledThread::State::kRunning;
  --without_wakeup_;
  ++from_account_;
}

void Schedule::leave(const replay::Sample& sample, const SwitchEvent& event) {
  using enum ScheduledThread::State;
  ScheduledThread& thread = thread_for(event.previous, sample.cpu);
  if (!only_recorded_ && event.unseen_turn != 0) add_withheld_arrival(sample, event, thread);
  if (!only_recorded_ && thread.run.lacks_wakeup) add_withheld_wakeup(sample.cpu, event, thread);
  const bool has_arrived = thread.state == kRunning;
  if (!has_arrived && thread.left_at && thread.tid != 0) ++without_arrival_;
  if (!has_arrived || thread.run.start < lost_at_) thread.run = {};
  on_run(sample, thread, event);
  thread.run = {.state_before = event.state};
  thread.left_at = sample.time;
  thread.turns = event.previous.turns;
  thread.delayed = event.delayed;
  thread.state = kAsleep;
  if (event.state == 'R' && thread.tid != 0) start_delay(thread, sample.time, sample.cpu, std::nullopt);
  if (!is_last_state(event.state) || thread.tid == 0) return;
  has_last_switches_ = true;
  note_exit(thread);
}

void Schedule::end_delay(uint64_t time, int32_t cpu, ScheduledThread& thread) {
  if (thread.delay.start < lost_at_ || thread.delay.start > time) {
    ++across_losses_;
    return;
  }
  thread.delay.end = time;
  thread.run.delay = time - thread.delay.start;
  on_delay(thread, cpu);
}

// The thread has had a turn that the recording lacks, as on a CPU that -C left out.
void Schedule::forget_stale_delay(const NamedTask& task, ScheduledThread& thread) {
  if (thread.state != ScheduledThread::State::kWaiting || task.turns == thread.turns) return;
  thread.state = ScheduledThread::State::kAsleep;
  ++(thread.delay.start < lost_at_ ? across_losses_ : without_arrival_);
}

void Schedule::arrive(const replay::Sample& sample, const NamedTask& task, std::optional<int32_t> priority) {
  using enum ScheduledThread::State;
  ScheduledThread& thread = thread_for(task, sample.cpu);
  thread.run = {.start = sample.time, .state_before = thread.run.state_before, .first_priority = priority};
  if (thread.left_at >= lost_at_ && thread.left_at <= sample.time) thread.run.absence = sample.time - *thread.left_at;
  if (thread.tid != 0) {
    forget_stale_delay(task, thread);
    if (thread.state == kWaiting) end_delay(sample.time, sample.cpu, thread);
    if (thread.state == kUnseen) on_first_arrival(sample, thread);
    thread.run.lacks_wakeup = thread.state == kAsleep;
    if (thread.run.lacks_wakeup) ++without_wakeup_;
  }
  thread.state = kRunning;
  thread.cpu = sample.cpu;
  thread.has_exited = false;  // a thread that calls exec takes the id of its process's first
}

void Schedule::take(const replay::Sample& sample, const WakeupEvent& event) {
  using enum ScheduledThread::State;
  if (event.task.tid == 0) return;
  ScheduledThread& thread = thread_for(event.task, sample.cpu);
  forget_stale_delay(event.task, thread);
  // One that runs or waits already had only been about to sleep.
  if (thread.state == kUnseen || thread.state == kAsleep) {
    start_delay(thread, sample.time, event.target_cpu, event.waker);
    thread.turns = event.task.turns;
  }
  on_wakeup(sample, thread, event.waker);
}

void Schedule::take(const replay::Sample& sample, const RuntimeEvent& event) {
  if (event.task.tid == 0) return;
  ScheduledThread& thread = thread_for(event.task, sample.cpu);
  if (thread.state == ScheduledThread::State::kUnseen) thread.state = ScheduledThread::State::kRunning;
  on_runtime(sample, thread, event.nanos);
}

void Schedule::take(const replay::Sample& sample, const MigrationEvent& event) {
  ScheduledThread& thread = thread_for(event.task, sample.cpu);
  if (thread.state == ScheduledThread::State::kWaiting) thread.delay.queues.push_back({event.to_cpu, sample.time});
  on_migration(sample, thread, event);
}

std::vector<Notice> Schedule::notices() const {
  std::vector<Notice> notices;
  // Those without advice are only notes: events start and stop one by one, so any recording may have a few.
  const auto add = [&](uint64_t count, std::string_view why, const std::string& hint) {
    if (count == 0) return;
    notices.push_back({.message = fmt::format("{} {} left out, as {}", format_count(count),
                                              count == 1 ? "delay is" : "delays are", why),
                       .hint = hint,
                       .is_warning = !hint.empty()});
  };
  if (has_own_events_only_)
    add(without_wakeup_, "wake-ups by interrupts and by other processes were not recorded",
        "record with -a, or with 'sonde sched record' and neither --filter nor --control");
  else
    add(without_wakeup_, "no wake-up was recorded after the sleep", "");
  add(without_arrival_, "no switch to the thread was recorded", "");
  add(across_losses_, "events were lost meanwhile", "record with larger rings (-m)");
  if (from_account_ != 0)
    notices.push_back({.message = fmt::format("the recording lacks events of {} {}, so the kernel's account stands in",
                                              format_count(from_account_), from_account_ == 1 ? "delay" : "delays"),
                       .is_warning = false});
  return notices;
}

}  // namespace sonde::script
