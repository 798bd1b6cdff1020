// From switches and wakeups to what ran on each CPU and what state each thread was in.
// It assumes that a switch is the only way on or off a CPU. Where a loss or a filter breaks that, the time in between
// is unknown, and never guessed.
#pragma once

#include <optional>

#include "sonde/timeline/fields.h"
#include "sonde/timeline/model.h"

namespace sonde::timeline {

class ScheduleBuilder {
 public:
  explicit ScheduleBuilder(Timeline& timeline);

  // Every event comes here first.
  void advance(const Event& event);
  void on_switch(const Event& event, const Switch& change);
  void on_wakeup(const Event& event, int32_t wakee);
  void on_loss(const Event& event);
  // `is_whole` is false where events from the start may be missing, or a filter has chosen among them.
  void finish(uint64_t end, bool is_whole);

  bool has_switches() const { return has_switches_; }

 private:
  struct Cpu {
    std::optional<int32_t> running;  // nothing until its first switch, and after a loss
    uint64_t since = 0, last_event = 0;
    uint32_t name = 0;
    bool seen = false;
    // Until its first switch or loss: the task of its events, while they agree on it.
    std::optional<int32_t> first_task;
    uint64_t first_event = 0;
    bool is_opening = true;
    Track* track = nullptr;
  };
  struct Thread {
    Slice state;  // with name 0 while unknown
    std::optional<Wakeup> wakeup;
    // A wakeup can begin while its target is still on the way off its CPU.
    std::optional<Wakeup> early_wakeup;
    Track* track = nullptr;
  };

  void leave_cpu(const Event& event, const Switch& change);
  void complete_wakeup(const Event& event, int32_t tid);
  void finish_cpu(uint32_t number, uint64_t end, bool is_whole);
  bool extend_to_start(uint32_t number);
  void add_unknown(uint32_t cpu, uint64_t start, uint64_t end);
  Track& track_of(uint32_t cpu);
  void add_run(uint32_t cpu, int32_t tid, uint64_t end, uint32_t detail);
  void enter_state(int32_t tid, uint32_t state, uint64_t time, uint32_t cpu);
  uint32_t run_detail(int32_t priority, TaskState state);

  Timeline& timeline_;
  absl::flat_hash_map<uint32_t, Cpu> cpus_;
  absl::flat_hash_map<int32_t, Thread> threads_;
  absl::flat_hash_map<std::pair<int32_t, uint32_t>, uint32_t> run_details_;
  uint32_t running_, runnable_, preempted_;
  std::optional<uint64_t> first_time_;
  bool has_switches_ = false, lacks_switches_ = false;
};

}  // namespace sonde::timeline
