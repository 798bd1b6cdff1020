// What `sonde sched timehist --summary` adds up, and its tables.
#pragma once

#include <map>

#include "sonde/base/bounded_table.h"
#include "sonde/base/json.h"
#include "sonde/script/schedule.h"

namespace sonde::sched {

// perf's "name[TID/PID]", or "name[TID]" for a main thread.
std::string thread_label(std::string_view name, int32_t tid, int32_t pid);

class RunSummary {
 public:
  enum class Table { kRuns, kWaits, kIdle };

  explicit RunSummary(size_t most_rows) : ended_(most_rows, {script::Schedule::kNameOfOthers}) {}

  // Each switch, and so the time that the summary covers.
  void add_moment(uint64_t time);
  // `run` has been cut to the times that are wanted.
  void add_run(int32_t tid, const script::Run& run, uint64_t end);
  void add_idle(int32_t cpu, const script::Run& run, uint64_t end);
  void add_migration(int32_t tid) { ++threads_[tid].migrations; }
  // Gives the thread its row.
  void end(const script::ScheduledThread& thread);

  void print(Table table, uint32_t cpu_count, Output& out) const;
  // As fields of an open object.
  void write_json(JsonWriter& json) const;

 private:
  struct Totals {
    void add(const script::Run& run, uint64_t end);
    void add(const Totals& more);
    double mean() const;
    // The standard error of the mean, in percent of it, which is what perf calls stddev.
    double spread() const;

    uint64_t runs = 0, migrations = 0;
    uint64_t timed_runs = 0;  // those whose start is known, to which the rest applies
    uint64_t total = 0, shortest = 0, longest = 0;
    double squares = 0;  // of the deviations from the mean
    uint64_t asleep = 0, in_io = 0, preempted = 0, delayed = 0;
  };

  struct Row {
    uint64_t weight() const { return totals.total; }
    void absorb(const Row& other);

    std::string name;
    int32_t tid = -1, pid = -1, parent_pid = -1;
    uint64_t thread_count = 0;
    Totals totals;
  };

  std::vector<const Row*> rows() const;
  static void print_row(Table table, const Row& row, Output& out);

  absl::flat_hash_map<int32_t, Totals> threads_;           // until they end
  BoundedTable<std::pair<int32_t, uint64_t>, Row> ended_;  // by id and serial number
  std::map<int32_t, Totals> idle_;                         // by CPU
  std::optional<uint64_t> first_time_;
  uint64_t length_ = 0;
};

}  // namespace sonde::sched
