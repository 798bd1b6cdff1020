// The one account of who ran and who waited, for `sonde sched` and for the analysis sched-latency.
//
// A thread sleeps, waits for a CPU, or runs. A wake-up or a preemption starts a delay, and the switch to the thread
// ends it. Where the kernel withheld either, its own account of the thread's turn stands in. What still lacks an end,
// or spans lost events, is counted apart and never guessed. It keeps a fixed amount for each thread that lives, and
// hands everything else to its subclass as it happens.
#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>

#include "sonde/base/notice.h"
#include "sonde/script/schedule_events.h"

namespace sonde::script {

struct Delay {
  struct Queue {
    int32_t cpu;
    uint64_t since;
  };

  uint64_t start = 0, end = 0;
  std::optional<Waker> waker;  // none after a preemption
  std::vector<Queue> queues;   // where it waited, in order
};

struct DelayTotals {
  void add(const Delay& delay) { add({1, delay.end - delay.start, delay.end - delay.start, delay.start}); }
  void add(const DelayTotals& more);
  uint64_t mean() const { return count == 0 ? 0 : total / count; }

  uint64_t count = 0, total = 0, longest = 0, longest_at = 0;
};

// One turn on a CPU.
struct Run {
  std::optional<uint64_t> start;  // none where the recording lacks it
  uint64_t absence = 0;           // since the thread's turn before, where that is known
  uint64_t delay = 0;             // the last part of that
  char state_before = 'S';        // in which that turn left it
  std::optional<int32_t> first_priority;
  bool lacks_wakeup = false;
};

struct ScheduledThread {
  enum class State : uint8_t { kUnseen, kAsleep, kWaiting, kRunning };

  int32_t tid = 0, pid = -1, parent_pid = -1;
  std::string name;
  State state = State::kUnseen;
  Delay delay;  // the present or the last
  Run run;      // likewise
  std::optional<uint64_t> left_at;
  std::optional<int32_t> cpu;  // to which it last came
  // By the kernel's account: its turns when it last left one or was woken, and its delays when it last left.
  uint64_t turns = 0, delayed = 0;
  bool has_exited = false;
  uint64_t serial = 0;  // tells it from other threads that had its id
};

class Schedule : public replay::Consumer {
 public:
  // A thread may be mentioned, or even run, just after it seems to have gone.
  static constexpr size_t kExitedThreadsKept = 1024;
  // For a table with a row for each thread. Past this, the lesser half share one.
  static constexpr size_t kMostRows = size_t{1} << 16;
  static constexpr const char* kNameOfOthers = "(others)";

  // With `only_recorded`, the kernel's account is not used, which is how perf reads a file.
  explicit Schedule(bool only_recorded = false) : only_recorded_(only_recorded) {}

  // Fails where the recording has no switches, with advice to use `recorder`, a command.
  Status begin(replay::Replay& replay, std::string_view recorder);

  void on_sample(const replay::Sample& sample) override;
  void on_record(perfdata::Record record, const replay::Sample& when) override;

  // At the end of the recording, for the threads that are left.
  void end_threads();

  // Why delays are missing, if any are.
  std::vector<Notice> notices() const;
  uint64_t unmeasured_delays() const { return without_wakeup_ + without_arrival_ + across_losses_; }
  uint64_t delays_from_account() const { return from_account_; }
  // Null for one that has ended, or that the recording has not mentioned. The idle tasks are not among them.
  const ScheduledThread* find_thread(int32_t tid) const;

 protected:
  // These are called only for threads that are observed, of which an idle task is one where every switch is there.
  virtual void on_delay(const ScheduledThread& /*thread*/, int32_t /*cpu*/) {}
  virtual void on_run(const replay::Sample& /*end*/, const ScheduledThread& /*thread*/, const SwitchEvent& /*event*/) {}
  // Where the first that is heard of a thread is the switch to it.
  virtual void on_first_arrival(const replay::Sample& /*sample*/, const ScheduledThread& /*thread*/) {}
  virtual void on_wakeup(const replay::Sample& /*sample*/, const ScheduledThread& /*thread*/, const Waker& /*waker*/) {}
  virtual void on_runtime(const replay::Sample& /*sample*/, const ScheduledThread& /*thread*/, uint64_t /*nanos*/) {}
  virtual void on_migration(const replay::Sample& /*sample*/, const ScheduledThread& /*thread*/,
                            const MigrationEvent& /*event*/) {}
  // These for all. on_switch() comes before the run and the delay that it ends.
  virtual void on_switch(const replay::Sample& /*sample*/, const SwitchEvent& /*event*/) {}
  virtual void on_loss(const replay::Sample& /*when*/, uint64_t /*count*/) {}
  // The last that is said of a thread: some time after its exit, or as another takes its id.
  virtual void on_end(const ScheduledThread& /*thread*/) {}
  // True puts the first of those off.
  virtual bool still_needs(int32_t /*tid*/) const { return false; }

  replay::Replay& replay() const { return *replay_; }
  bool has_stacks() const { return replay_->has_stacks(decoder_->switch_event()); }

 private:
  ScheduledThread& thread_for(const NamedTask& task, int32_t cpu);
  void take(const replay::Sample& sample, const SwitchEvent& event);
  void take(const replay::Sample& sample, const WakeupEvent& event);
  void take(const replay::Sample& sample, const RuntimeEvent& event);
  void take(const replay::Sample& sample, const MigrationEvent& event);
  void take(const replay::Sample& /*sample*/, std::monostate /*other*/) {}
  void take_switch_record(perfdata::Record record, const replay::Sample& when);
  void leave(const replay::Sample& sample, const SwitchEvent& event);
  void arrive(const replay::Sample& sample, const NamedTask& task, std::optional<int32_t> priority);
  void end_delay(uint64_t time, int32_t cpu, ScheduledThread& thread);
  void forget_stale_delay(const NamedTask& task, ScheduledThread& thread);
  void add_withheld_arrival(const replay::Sample& end, const SwitchEvent& event, ScheduledThread& thread);
  void add_withheld_wakeup(int32_t cpu, const SwitchEvent& event, ScheduledThread& thread);
  void take_task_record(perfdata::Record record, const replay::Sample& when);
  void note_exit(ScheduledThread& thread);
  void end_thread(int32_t tid);

  const bool only_recorded_;
  replay::Replay* replay_ = nullptr;
  std::optional<ScheduleDecoder> decoder_;
  absl::node_hash_map<int32_t, ScheduledThread> threads_;
  absl::node_hash_map<int32_t, ScheduledThread> idle_tasks_;  // by CPU
  std::deque<int32_t> exited_;
  uint64_t thread_count_ = 0;
  // The events belong to some tasks, so they lack the switches to those from others. Switch records stand in.
  bool has_own_events_only_ = false;
  // Such events also end before a thread's last switch, so its EXIT record stands in for that.
  bool has_last_switches_ = false;
  uint64_t lost_at_ = 0;
  uint64_t without_wakeup_ = 0, without_arrival_ = 0, across_losses_ = 0, from_account_ = 0;
};

}  // namespace sonde::script
