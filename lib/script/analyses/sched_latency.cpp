// How long each thread waited for a CPU once it could run: after a wake-up, or after being preempted.
#include <algorithm>
#include <map>

#include "sonde/base/escape.h"
#include "sonde/record/schedule_recording.h"
#include "sonde/script/analysis.h"
#include "sonde/script/schedule.h"

namespace sonde::script {
namespace {

class DelaysByThread : public Schedule {
 public:
  std::map<int32_t, DelayTotals> totals;

 private:
  void on_delay(const ScheduledThread& thread, int32_t /*cpu*/) override { totals[thread.tid].add(thread.delay); }
};

class SchedLatency : public Analysis {
 public:
  void ask_for_events(record::RecorderOptions& recorder) const override { record::ask_for_schedule(recorder); }

  Status settle_recording(record::RecorderOptions& recorder, bool /*has_command*/) const override {
    record::feed_schedule(recorder).take();  // the tracepoints then stay, and print() says what they missed
    return {};
  }

  bool needs_every_thread() const override { return true; }

  Status take_operands(const std::vector<std::string>& operands) override { return choice_.take(operands); }

  Status begin(replay::Replay& replay) override {
    filter_ = replay.options().filter;
    return delays_.begin(replay, "sonde script record sched-latency");
  }

  void on_sample(const replay::Sample& sample) override { delays_.on_sample(sample); }
  void on_record(perfdata::Record record, const replay::Sample& when) override { delays_.on_record(record, when); }

  Status print(Output& out) override {
    std::vector<std::pair<const ScheduledThread*, DelayTotals>> rows;
    for (const auto& [tid, totals] : delays_.totals) {
      const ScheduledThread* thread = delays_.find_thread(tid);
      if (choice_.admits(thread->pid, tid, thread->name) && filter_.admits_thread(thread->pid, tid, thread->name))
        rows.emplace_back(thread, totals);
    }
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.longest; });
    const auto millis = [](uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMilli; };
    out.print("{:<16} {:>8} {:>8} {:>12} {:>10} {:>10}  {}\n", "comm", "tid", "waits", "total ms", "mean ms", "max ms",
              "max began at");
    for (const auto& [thread, totals] : rows)
      out.print("{:<16} {:8} {:8} {:12.3f} {:10.3f} {:10.3f}  {:.6f}\n", printable(thread->name), thread->tid,
                totals.count, millis(totals.total), millis(totals.mean()), millis(totals.longest),
                static_cast<double>(totals.longest_at) / kNanosPerSecond);
    for (const Notice& notice : delays_.notices())
      out.print("\n{}{}{}.\n", notice.message, notice.hint.empty() ? "" : "; ", notice.hint);
    return {};
  }

 private:
  ProcessChoice choice_;
  replay::Filter filter_;
  DelaysByThread delays_;
};

}  // namespace

AnalysisInfo sched_latency_analysis() {
  return {"sched-latency", "[comm|pid]", "how long threads waited for a CPU", create_analysis<SchedLatency>};
}

}  // namespace sonde::script
