// How long each thread waited for a CPU once it could run: after a wake-up, or after being preempted.
#include <algorithm>

#include "sonde/base/bounded_table.h"
#include "sonde/base/escape.h"
#include "sonde/record/schedule_recording.h"
#include "sonde/script/analysis.h"
#include "sonde/script/schedule.h"

namespace sonde::script {
namespace {

struct DelayedThread {
  uint64_t weight() const { return totals.longest; }
  void absorb(const DelayedThread& other) { totals.add(other.totals); }

  std::string name;
  int32_t tid = 0;
  DelayTotals totals;
};

class DelaysByThread : public Schedule {
 public:
  ProcessChoice choice;
  // By id and serial number.
  BoundedTable<std::pair<int32_t, uint64_t>, DelayedThread> ended{kMostRows, {kNameOfOthers}};

 private:
  void on_delay(const ScheduledThread& thread, int32_t /*cpu*/) override { living_[thread.tid].add(thread.delay); }

  void on_end(const ScheduledThread& thread) override {
    const auto totals = living_.extract(thread.tid);
    if (totals && choice.admits(thread.pid, thread.tid, thread.name) &&
        replay().options().filter.admits_thread(thread.pid, thread.tid, thread.name))
      ended.row({thread.tid, thread.serial}) = {thread.name, thread.tid, totals.mapped()};
  }

  absl::flat_hash_map<int32_t, DelayTotals> living_;
};

class SchedLatency : public Analysis {
 public:
  void ask_for_events(record::RecorderOptions& recorder) const override { record::ask_for_schedule(recorder); }

  Status settle_recording(record::RecorderOptions& recorder, bool /*has_command*/) const override {
    record::feed_schedule(recorder).take();  // the tracepoints then stay, and print() says what they missed
    return {};
  }

  bool needs_every_thread() const override { return true; }

  Status take_operands(const std::vector<std::string>& operands) override { return delays_.choice.take(operands); }

  Status begin(replay::Replay& replay) override { return delays_.begin(replay, "sonde script record sched-latency"); }

  void on_sample(const replay::Sample& sample) override { delays_.on_sample(sample); }
  void on_record(perfdata::Record record, const replay::Sample& when) override { delays_.on_record(record, when); }

  Status print(Output& out) override {
    delays_.end_threads();
    std::vector<const DelayedThread*> rows = delays_.ended.rows();
    std::ranges::stable_sort(rows, std::greater(), &DelayedThread::weight);
    if (delays_.ended.others().totals.count != 0) rows.push_back(&delays_.ended.others());
    const auto millis = [](uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMilli; };
    out.print("{:<16} {:>8} {:>8} {:>12} {:>10} {:>10}  {}\n", "comm", "tid", "waits", "total ms", "mean ms", "max ms",
              "max began at");
    for (const DelayedThread* thread : rows) {
      const DelayTotals& totals = thread->totals;
      out.print("{:<16} {:8} {:8} {:12.3f} {:10.3f} {:10.3f}  {:.6f}\n", printable(thread->name), thread->tid,
                totals.count, millis(totals.total), millis(totals.mean()), millis(totals.longest),
                static_cast<double>(totals.longest_at) / kNanosPerSecond);
    }
    for (const Notice& notice : delays_.notices())
      out.print("\n{}{}{}.\n", notice.message, notice.hint.empty() ? "" : "; ", notice.hint);
    return {};
  }

 private:
  DelaysByThread delays_;
};

}  // namespace

AnalysisInfo sched_latency_analysis() {
  return {"sched-latency", "[comm|pid]", "how long threads waited for a CPU", create_analysis<SchedLatency>};
}

}  // namespace sonde::script
