#include "sonde/sched/run_summary.h"

#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/sched/view.h"

namespace sonde::sched {
namespace {

constexpr double kPercent = 100;

void print_summary_heading(RunSummary::Table table, Output& out) {
  constexpr size_t kRule = 117;
  if (table == RunSummary::Table::kIdle)
    out.print(
        "\nIdle-time summary\n{:>30}  parent  sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  "
        "migrations\n",
        "comm");
  else if (table == RunSummary::Table::kWaits)
    out.print(
        "\nWait-time summary\n{:>30}  parent   sched-in     run-time      sleep      iowait     preempt       "
        "delay\n",
        "comm");
  else
    out.print(
        "\nRuntime summary\n{:>30}  parent   sched-in     run-time    min-run     avg-run     max-run  stddev  "
        "migrations\n",
        "comm");
  out.print("{:30}            (count)       (msec)     (msec)      (msec)      (msec)       {}\n{}\n", "",
            table == RunSummary::Table::kWaits ? "(msec)" : "%", std::string(kRule, '-'));
}

}  // namespace

std::string thread_label(std::string_view name, int32_t tid, int32_t pid) {
  if (tid == 0) return "<idle>";
  if (pid == tid || pid < 0) return fmt::format("{}[{}]", printable(name), tid);
  return fmt::format("{}[{}/{}]", printable(name), tid, pid);
}

void RunSummary::Totals::add(const script::Run& run, uint64_t end) {
  if (!run.start) return add({.runs = 1});
  const uint64_t length = end - *run.start;
  Totals one{.runs = 1, .timed_runs = 1, .total = length, .shortest = length, .longest = length, .delayed = run.delay};
  if (run.state_before == 'R')
    one.preempted = run.absence;
  else if (run.state_before == 'D')
    one.in_io = run.absence;
  else
    one.asleep = run.absence;
  add(one);
}

void RunSummary::Totals::add(const Totals& more) {
  runs += more.runs;
  migrations += more.migrations;
  if (more.timed_runs == 0) return;
  const double offset = more.mean() - mean();
  const auto own_count = static_cast<double>(timed_runs), more_count = static_cast<double>(more.timed_runs);
  squares += more.squares + offset * offset * own_count * more_count / (own_count + more_count);
  shortest = timed_runs == 0 ? more.shortest : std::min(shortest, more.shortest);
  longest = std::max(longest, more.longest);
  timed_runs += more.timed_runs;
  total += more.total;
  asleep += more.asleep;
  in_io += more.in_io;
  preempted += more.preempted;
  delayed += more.delayed;
}

double RunSummary::Totals::mean() const {
  return timed_runs == 0 ? 0 : static_cast<double>(total) / static_cast<double>(timed_runs);
}

double RunSummary::Totals::spread() const {
  if (timed_runs < 2 || total == 0) return 0;
  const auto count = static_cast<double>(timed_runs);
  return kPercent * std::sqrt(squares / (count - 1) / count) / mean();
}

void RunSummary::add_moment(uint64_t time) {
  if (!first_time_) first_time_ = time;
  length_ = std::max(length_, time - std::min(time, *first_time_));
}

void RunSummary::add_run(int32_t tid, const script::Run& run, uint64_t end) { threads_[tid].add(run, end); }

void RunSummary::add_idle(int32_t cpu, const script::Run& run, uint64_t end) { idle_[cpu].add(run, end); }

void RunSummary::Row::absorb(const Row& other) {
  thread_count += other.thread_count;
  totals.add(other.totals);
}

void RunSummary::end(const script::ScheduledThread& thread) {
  const auto totals = threads_.extract(thread.tid);
  if (!totals || totals.mapped().runs == 0) return;
  ended_.row({thread.tid, thread.serial}) = {thread.name,       thread.tid, thread.pid,
                                             thread.parent_pid, 1,          totals.mapped()};
}

std::vector<const RunSummary::Row*> RunSummary::rows() const {
  std::vector<const Row*> rows = ended_.rows();
  if (ended_.others().thread_count != 0) rows.push_back(&ended_.others());
  return rows;
}

void RunSummary::print_row(Table table, const Row& row, Output& out) {
  const Totals& totals = row.totals;
  out.print("{:>30}   {:5}  {:9} {:>12} ", row.tid < 0 ? row.name : thread_label(row.name, row.tid, row.pid),
            row.parent_pid, totals.runs, millis_text(totals.total));
  if (table == Table::kWaits)
    out.print("{:>10}  {:>10}  {:>10}  {:>10} \n", millis_text(totals.asleep), millis_text(totals.in_io),
              millis_text(totals.preempted), millis_text(totals.delayed));
  else
    out.print("{:>10}  {:>10}  {:>10}   {:5.2f}   {:5}\n", millis_text(totals.shortest),
              millis_text(static_cast<uint64_t>(totals.mean())), millis_text(totals.longest), totals.spread(),
              totals.migrations);
}

void RunSummary::print(Table table, uint32_t cpu_count, Output& out) const {
  print_summary_heading(table, out);
  uint64_t tasks = 0, switches = 0, run_time = 0;
  for (const Row* row : rows()) {
    print_row(table, *row, out);
    tasks += row->thread_count;
    switches += row->totals.runs;
    run_time += row->totals.total;
  }
  if (tasks == 0) out.write("<no still running tasks>\n");
  if (!idle_.empty()) out.write("\nIdle stats:\n");
  for (const auto& [cpu, totals] : idle_) {
    const double share = static_cast<double>(totals.total) / static_cast<double>(std::max<uint64_t>(length_, 1));
    out.print("    CPU {:2} idle for {:>10}  msec  ({:6.2f}%)\n", cpu, millis_text(totals.total), kPercent * share);
    switches += totals.runs;
  }
  out.print("\n    Total number of unique tasks: {}\nTotal number of context switches: {}\n", tasks, switches);
  out.print("           Total run time (msec): {:>6} \n", millis_text(run_time));
  out.print("    Total scheduling time (msec): {:>6}  (x {})\n", millis_text(length_), cpu_count);
}

void RunSummary::write_json(JsonWriter& json) const {
  json.key("threads").begin_array();
  for (const Row* row : rows()) {
    const Totals& totals = row->totals;
    json.begin_object().field("comm", row->name).field("tid", row->tid).field("pid", row->pid);
    json.field("parent", row->parent_pid).field("thread_count", row->thread_count);
    json.field("runs", totals.runs).field("run_ns", totals.total);
    json.field("min_run_ns", totals.shortest).field("max_run_ns", totals.longest).field("sleep_ns", totals.asleep);
    json.field("iowait_ns", totals.in_io).field("preempt_ns", totals.preempted).field("delay_ns", totals.delayed);
    json.field("migrations", totals.migrations).end_object();
  }
  json.end_array().key("idle").begin_array();
  for (const auto& [cpu, totals] : idle_)
    json.begin_object().field("cpu", cpu).field("idle_ns", totals.total).end_object();
  json.end_array().field("duration_ns", length_);
}

}  // namespace sonde::sched
