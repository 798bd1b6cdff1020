// `sonde sched timehist`: a line for each turn on a CPU, written as the recording is read.
#pragma once

#include "sonde/sched/run_summary.h"
#include "sonde/sched/view.h"

namespace sonde::sched {

struct TimehistOptions {
  std::vector<int> pids, tids, priorities;  // each empty for all
  bool only_summary = false, with_summary = false;
  bool wakeups = false, migrations = false, next = false, state = false, priority = false, cpu_visual = false;
  bool only_idle = false;
  size_t most_rows = script::Schedule::kMostRows;  // of the summary
};

class Timehist : public View {
 public:
  Timehist(ViewOptions view, TimehistOptions options, Output& out)
      : View(std::move(view), out), shown_(std::move(options)), summary_(has_summary() ? shown_.most_rows : 0) {}

  void start() override;

 private:
  // What a line is about.
  struct Turn {
    const script::ScheduledThread& thread;
    script::Run run;
    uint64_t end;
    int32_t cpu;
  };

  void on_switch(const replay::Sample& sample, const script::SwitchEvent& event) override;
  void on_run(const replay::Sample& end, const script::ScheduledThread& thread,
              const script::SwitchEvent& event) override;
  void on_wakeup(const replay::Sample& sample, const script::ScheduledThread& thread,
                 const script::Waker& waker) override;
  void on_migration(const replay::Sample& sample, const script::ScheduledThread& thread,
                    const script::MigrationEvent& event) override;
  void on_loss(const replay::Sample& when, uint64_t count) override;
  void on_end(const script::ScheduledThread& thread) override { summary_.end(thread); }
  bool still_needs(int32_t tid) const override;
  void print_end() override;
  void write_json_end() override;

  bool has_summary() const { return shown_.only_summary || shown_.with_summary; }
  bool admits_thread(int32_t tid) const;
  int32_t pid_of(int32_t tid) const;
  bool add_to_summary(const Turn& turn);
  uint32_t cpu_count() const;

  // These are in timehist_output.cpp.
  void print_heading();
  void print_lead(uint64_t time, int32_t cpu, char mark, std::string_view task);
  void print_turn(const Turn& turn, const script::SwitchEvent& event);
  void print_aside(const replay::Sample& sample, char mark, std::string_view task, std::string_view text);
  void begin_json_event(std::string_view type, uint64_t time, int32_t cpu, const script::ScheduledThread& thread);
  void write_turn(const Turn& turn, const script::SwitchEvent& event);

  const TimehistOptions shown_;
  RunSummary summary_;
  absl::flat_hash_map<int32_t, int32_t> last_before_idle_;  // the thread, by CPU
  Frames stack_;
};

}  // namespace sonde::sched
