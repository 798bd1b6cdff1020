// How long each thread waited for a CPU once it could run: after a wake-up, or after being preempted.
#include <algorithm>
#include <map>

#include "sonde/base/escape.h"
#include "sonde/script/analysis.h"

namespace sonde::script {
namespace {

class SchedLatency : public Analysis {
 public:
  void ask_for_events(record::RecorderOptions& recorder) const override {
    recorder.events.requests.push_back({"sched:sched_switch,sched:sched_wakeup,sched:sched_wakeup_new"});
    recorder.sampling.switch_events = true;
    recorder.sampling.ring_bytes = kBusyTracepointRingBytes;
  }

  Status take_operands(const std::vector<std::string>& operands) override { return choice_.take(operands); }

  Status begin(replay::Replay& replay) override {
    replay_ = &replay;
    const auto found = find_tracepoint(replay, "sched:sched_switch");
    if (found)
      switch_ = {found->event,
                 found->format->field("prev_pid"),
                 found->format->field("prev_comm"),
                 found->format->field("prev_state"),
                 found->format->field("next_pid"),
                 found->format->field("next_comm")};
    if (!switch_.previous || !switch_.previous_comm || !switch_.state || !switch_.next || !switch_.next_comm)
      return fail("this recording has no sched:sched_switch events")
          .with_hint("record with 'sonde script record sched-latency'");
    for (const char* name : {"sched:sched_waking", "sched:sched_wakeup", "sched:sched_wakeup_new"})
      if (const auto wakeup = find_tracepoint(replay, name); wakeup && wakeup->format->field("pid"))
        woken_fields_[wakeup->event] = wakeup->format->field("pid");
    return {};
  }

  void on_sample(const replay::Sample& sample) override {
    if (sample.event == switch_.event) return on_switch(sample);
    const auto woken = woken_fields_.find(sample.event);
    if (woken == woken_fields_.end()) return;
    Task& task = tasks_[static_cast<int32_t>(woken->second->number(sample.raw))];
    if (!task.running && !task.runnable_since) task.runnable_since = sample.time;
  }

  // A recording of one command has no sched_switch from others to it, but has these.
  void on_record(perfdata::Record record, const replay::Sample& when) override {
    if (record.type() != PERF_RECORD_SWITCH) return;
    only_some_tasks_ = true;
    if (!(record.misc() & PERF_RECORD_MISC_SWITCH_OUT))
      start_running(when.tid, replay_->comm(when.thread->comm), when.time);
  }

  Status print(Output& out) override {
    std::vector<std::pair<int32_t, const Task*>> rows;
    for (const auto& [tid, task] : tasks_)
      if (tid != 0 && task.waits && choice_.admits(task.pid, tid, task.comm)) rows.emplace_back(tid, &task);
    std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.second->longest > b.second->longest; });
    const auto millis = [](uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMilli; };
    out.print("{:<16} {:>8} {:>8} {:>12} {:>10} {:>10}  {}\n", "comm", "tid", "waits", "total ms", "mean ms", "max ms",
              "max began at");
    for (const auto& [tid, task] : rows)
      out.print("{:<16} {:8} {:8} {:12.3f} {:10.3f} {:10.3f}  {:.6f}\n", printable(task->comm), tid, task->waits,
                millis(task->total), millis(task->total / task->waits), millis(task->longest),
                static_cast<double>(task->longest_at) / kNanosPerSecond);
    if (only_some_tasks_)
      out.write(
          "\nWake-ups by interrupts and by other processes were not recorded, so those waits are missing: use -a.\n");
    return {};
  }

 private:
  struct Task {
    std::string comm;
    int32_t pid = -1;
    bool running = false;
    uint64_t runnable_since = 0;  // 0 while it runs or sleeps
    uint64_t waits = 0;
    uint64_t total = 0;
    uint64_t longest = 0;
    uint64_t longest_at = 0;
  };
  struct SwitchFields {
    uint32_t event = 0;
    const tracefs::Field* previous = nullptr;
    const tracefs::Field* previous_comm = nullptr;
    const tracefs::Field* state = nullptr;
    const tracefs::Field* next = nullptr;
    const tracefs::Field* next_comm = nullptr;
  };

  void on_switch(const replay::Sample& sample) {
    constexpr uint64_t kSleepStates = 0xff;  // the mark of preemption lies above them
    Task& leaving = tasks_[static_cast<int32_t>(switch_.previous->number(sample.raw))];
    leaving.comm = switch_.previous_comm->text(sample.raw);
    leaving.pid = sample.pid;
    leaving.running = false;
    const bool sleeps = switch_.state->number(sample.raw) & kSleepStates;
    leaving.runnable_since = sleeps ? 0 : sample.time;
    // Where only some tasks are recorded, the others may have run unseen since they were woken.
    if (!only_some_tasks_)
      start_running(static_cast<int32_t>(switch_.next->number(sample.raw)), switch_.next_comm->text(sample.raw),
                    sample.time);
  }

  void start_running(int32_t tid, std::string_view comm, uint64_t time) {
    Task& task = tasks_[tid];
    task.comm = comm;
    task.running = true;
    const uint64_t since = task.runnable_since;
    task.runnable_since = 0;
    if (since == 0 || since > time) return;
    ++task.waits;
    task.total += time - since;
    if (time - since < task.longest) return;
    task.longest = time - since;
    task.longest_at = since;
  }

  ProcessChoice choice_;
  replay::Replay* replay_ = nullptr;
  SwitchFields switch_;
  bool only_some_tasks_ = false;
  std::map<uint32_t, const tracefs::Field*> woken_fields_;  // by event
  std::map<int32_t, Task> tasks_;
};

}  // namespace

AnalysisInfo sched_latency_analysis() {
  return {"sched-latency", "[comm|pid]", "how long threads waited for a CPU", create_analysis<SchedLatency>};
}

}  // namespace sonde::script
