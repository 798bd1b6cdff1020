// `sonde sched latency`: perf's table of delays, and then the worst of them, each with its cause.
#pragma once

#include <map>

#include "sonde/base/bounded_table.h"
#include "sonde/sched/cpu_history.h"
#include "sonde/sched/view.h"

namespace sonde::sched {

enum class SortKey { kAverage, kLongest, kCount, kRuntime, kTid };

// perf's "avg,max,switch,runtime,pid".
Result<std::vector<SortKey>> parse_sort_keys(std::string_view text);

struct LatencyOptions {
  std::vector<SortKey> order{SortKey::kAverage, SortKey::kLongest, SortKey::kCount, SortKey::kRuntime};
  bool by_thread = false;  // else threads of one name share a row
  size_t worst = 5;
  size_t most_rows = script::Schedule::kMostRows;
};

class Latency : public View {
 public:
  Latency(ViewOptions view, LatencyOptions options, Output& out)
      : View(std::move(view), out), latency_(std::move(options)), ended_(latency_.most_rows, {kNameOfOthers}) {}

 private:
  struct Figures {
    script::DelayTotals delays;
    uint64_t runtime = 0;
    Frames stack;  // where it last left a CPU
  };
  struct Row {
    static constexpr size_t kMostTids = 100;

    uint64_t value_of(SortKey key) const;
    uint64_t weight() const { return delays.total; }
    void absorb(const Row& other);

    std::string name;
    uint64_t thread_count = 0;
    std::vector<int32_t> tids;  // the highest, in order
    script::DelayTotals delays;
    uint64_t runtime = 0;
  };
  struct WorstDelay {
    uint64_t length() const { return delay.end - delay.start; }
    uint64_t unexplained() const;

    std::string name;
    int32_t tid, cpu;
    script::Delay delay;
    std::vector<Rival> rivals;
    Frames stack;
  };

  void on_switch(const replay::Sample& sample, const script::SwitchEvent& event) override;
  void on_run(const replay::Sample& end, const script::ScheduledThread& thread,
              const script::SwitchEvent& event) override;
  void on_delay(const script::ScheduledThread& thread, int32_t cpu) override;
  void on_first_arrival(const replay::Sample& sample, const script::ScheduledThread& thread) override;
  void on_runtime(const replay::Sample& sample, const script::ScheduledThread& thread, uint64_t nanos) override;
  void on_loss(const replay::Sample& when, uint64_t count) override;
  void on_end(const script::ScheduledThread& thread) override;

  std::vector<const Row*> rows() const;
  void print_end() override;
  void print_worst(const WorstDelay& worst);
  void write_json_end() override;
  void write_worst(const WorstDelay& worst);

  const LatencyOptions latency_;
  absl::flat_hash_map<int32_t, Figures> figures_;  // by thread, until it ends
  // By name, and where each thread has its own row, by id and serial number.
  BoundedTable<std::tuple<std::string, int32_t, uint64_t>, Row> ended_;
  CpuHistory history_;
  std::multimap<uint64_t, WorstDelay, std::greater<>> worst_;  // by length
};

}  // namespace sonde::sched
