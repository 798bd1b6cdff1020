// Time off the CPU, from the stack at each context switch and the moments when the thread is woken and runs again.
//
// Each interval becomes a sample whose period is its length in nanoseconds and whose time is its end.
// PERF_RECORD_MISC_SWITCH_OUT_PREEMPT in `misc` marks waiting for a CPU; without it, the thread was asleep.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <optional>
#include <span>

#include "sonde/capture/event.h"
#include "sonde/capture/sink.h"
#include "sonde/capture/target.h"

namespace sonde::runtimes {
class Tracker;
}

namespace sonde::record {

constexpr std::string_view kOffCpuEventName = "offcpu-time";

// Samples every context switch.
capture::Event off_cpu_event();

// For threads that were asleep before `attr`, the off-CPU event, was enabled: the samples that it would have taken.
// With the text of kallsyms, they have kernel frames too.
std::string sample_sleeping_threads(std::span<const capture::Thread> threads, const perf_event_attr& attr, uint64_t id,
                                    std::string_view kallsyms = "", runtimes::Tracker* runtimes = nullptr);

class OffCpuStage : public capture::Stage {
 public:
  struct Setup {
    perfdata::SampleLayout layout;  // of the off-CPU event
    std::vector<uint64_t> switch_ids;
    // Of an event without periods whose raw data is the woken thread's id. Without it, the wait for a CPU that
    // follows a sleep counts as sleep.
    std::vector<uint64_t> wakeup_ids;
    std::optional<perfdata::SampleLayout> wakeup_layout;
    bool keep_switch_records = false;
  };

  // Records must come in time order.
  OffCpuStage(capture::RecordSink& next, const Setup& setup);

  Status write(std::string_view records) override;
  Status end_round() override;
  Status finish() override;
  // When the events were disabled, which ends the intervals that are still open. Any thread may call it.
  void set_end_time(uint64_t time) { end_time_ = time; }
  // How many it remembers.
  size_t thread_count() const { return absent_.size() + exited_.size(); }

 private:
  struct Absence {
    std::string sample;
    uint64_t since = 0;
    bool runnable = false;
    bool switched_out = false;  // the record of that follows the sample
    bool in_doubt = false;      // records were lost since it began
  };

  // These two return whether the record has served its purpose, and is to be dropped.
  bool take_sample(perfdata::Record record, const perfdata::Origin& origin);
  bool take_other(perfdata::Record record, const perfdata::Origin& origin);
  void take_departure(perfdata::Record record, const perfdata::Origin& origin);
  void take_switch(perfdata::Record record, const perfdata::Origin& origin);
  void take_wakeup(perfdata::Record record, uint64_t time);
  void account(Absence& absence, uint64_t until);
  Status pass_on();

  Setup setup_;
  absl::flat_hash_set<uint64_t> switch_ids_;
  absl::flat_hash_set<uint64_t> wakeup_ids_;
  absl::flat_hash_map<int32_t, Absence> absent_;   // by thread
  absl::flat_hash_map<int32_t, uint64_t> exited_;  // when, by thread
  uint64_t now_ = 0;
  std::atomic<uint64_t> end_time_ = 0;
  std::string out_;
};

}  // namespace sonde::record
