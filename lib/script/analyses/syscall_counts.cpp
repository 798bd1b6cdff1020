// How often each system call was made, how often it failed, and how long it took.
#include <algorithm>
#include <map>

#include "sonde/script/analysis.h"
#include "sonde/script/syscall_names.h"

namespace sonde::script {
namespace {

class SyscallCounts : public Analysis {
 public:
  void ask_for_events(record::RecorderOptions& recorder) const override {
    recorder.events.requests.push_back({"raw_syscalls:sys_enter,raw_syscalls:sys_exit"});
    recorder.sampling.ring_bytes = kBusyTracepointRingBytes;
  }

  Status take_operands(const std::vector<std::string>& operands) override { return choice_.take(operands); }

  Status begin(replay::Replay& replay) override {
    replay_ = &replay;
    enter_ = find_tracepoint(replay, "raw_syscalls:sys_enter");
    exit_ = find_tracepoint(replay, "raw_syscalls:sys_exit");
    number_ = enter_ ? enter_->format->field("id") : nullptr;
    result_ = exit_ ? exit_->format->field("ret") : nullptr;
    if (number_) return {};
    return fail("this recording has no raw_syscalls:sys_enter events")
        .with_hint("record with 'sonde script record syscall-counts'");
  }

  void on_sample(const replay::Sample& sample) override {
    if (sample.event == enter_->event) {
      if (!choice_.admits(sample.pid, sample.tid, replay_->comm(sample.thread->comm))) return;
      Call& call = calls_[static_cast<int64_t>(number_->number(sample.raw))];
      ++call.count;
      under_way_[sample.tid] = {&call, sample.time};
    } else if (result_ && sample.event == exit_->event) {
      const auto found = under_way_.find(sample.tid);
      if (found == under_way_.end()) return;
      constexpr uint64_t kLowestError = -uint64_t{4095};
      Call& call = *found->second.call;
      if (result_->number(sample.raw) >= kLowestError) ++call.errors;
      call.nanos += sample.time - found->second.since;
      under_way_.erase(found);
    }
  }

  // A thread never returns from its last call, and a later thread with its id begins by returning from clone.
  void on_record(perfdata::Record record, const replay::Sample& /*when*/) override {
    if (record.type() != PERF_RECORD_EXIT) return;
    if (const auto task = perfdata::decode_task(record)) under_way_.erase(task->tid);
  }

  Status print(Output& out) override {
    std::vector<std::pair<int64_t, Call>> rows(calls_.begin(), calls_.end());
    std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.second.count > b.second.count; });
    const std::map<int64_t, std::string_view> names = syscall_names(replay_->metadata().arch);
    out.print("{:<28} {:>10}{}\n", "syscall", "count", result_ ? "     errors     total ms" : "");
    for (const auto& [number, call] : rows) {
      out.print("{:<28} {:10}", names.contains(number) ? std::string(names.at(number)) : std::to_string(number),
                call.count);
      if (result_) out.print(" {:10} {:12.3f}", call.errors, static_cast<double>(call.nanos) / kNanosPerMilli);
      out.write("\n");
    }
    return {};
  }

 private:
  struct Call {
    uint64_t count = 0;
    uint64_t errors = 0;
    uint64_t nanos = 0;
  };
  struct UnderWay {
    Call* call;
    uint64_t since;
  };

  ProcessChoice choice_;
  replay::Replay* replay_ = nullptr;
  std::optional<RecordedTracepoint> enter_;
  std::optional<RecordedTracepoint> exit_;
  const tracefs::Field* number_ = nullptr;
  const tracefs::Field* result_ = nullptr;
  std::map<int64_t, Call> calls_;
  absl::flat_hash_map<int32_t, UnderWay> under_way_;  // by thread
};

}  // namespace

AnalysisInfo syscall_counts_analysis() {
  return {"syscall-counts", "[comm|pid]", "system calls by count, with errors and time",
          create_analysis<SyscallCounts>};
}

}  // namespace sonde::script
