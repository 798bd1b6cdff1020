// The one recorder: events and rings, then stages, then a sink.
//
//   rings -> StackJoiner -> identities of mapped files -> RecordQueue | -> runtimes -> unwinding -> off-CPU -> sink
//                                                 the caller's thread | the queue's thread
//
// It has no loop, and touches neither signals nor the command. Session drives it from a RunLoop, and RecorderThread
// from a thread of its own. By hand:
//
//   SONDE_TRY(recorder->start(sink));
//   do sleep on recorder->descriptors() for recorder->patience_nanos() at most;
//   while (SONDE_TRY(recorder->step()));
//   SONDE_TRY(recorder->finish());
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/file_watch.h"
#include "sonde/base/notice.h"
#include "sonde/base/run_loop.h"
#include "sonde/bpf/stack_joiner.h"
#include "sonde/bpf/unwinder.h"
#include "sonde/capture/synthesis.h"
#include "sonde/record/options.h"
#include "sonde/record/queue.h"
#include "sonde/record/round_pacer.h"

namespace sonde::probe {
class EventProbes;
}

namespace sonde::runtimes {
class Tracker;
}

namespace sonde::record {

class GeneratedCodeStage;
class IdentifyStage;
class OffCpuStage;
class RuntimeStage;
class UnwindStage;

// A process that has been forked, and waits to exec.
struct HeldCommand {
  pid_t pid = -1;
  std::string program;
  Environment environment;  // from Recorder::environment_for()
};

struct Losses {
  capture::Losses by_kernel;
  perfdata::Shed shed;

  // All that are missing, whoever dropped them.
  uint64_t records() const { return by_kernel.records + shed.samples + shed.task_records; }
};

// "12 samples and 3 map and task records", or "15 records" where the kernel cannot tell them apart.
std::string describe_lost(const capture::Losses& lost);
// "the stack copies of 12 samples, 3 whole samples and 0 map and task records".
std::string describe_shed(const perfdata::Shed& shed);

// A rate 1.5% to 4% above or below `nominal`, chosen by `chance`, and no higher than `most`, which is at least
// `nominal`. Programs repeat at round rates, and one that is in step with the sampling is always caught at the same
// point.
uint64_t off_beat_frequency(uint64_t nominal, uint64_t most, uint64_t chance);

class Recorder {
 public:
  // Fallbacks, and CPUs that come online, are told to `console`. The rings belong to the calling thread, which must
  // outlive the recorder.
  static Result<std::unique_ptr<Recorder>> open(RecorderOptions options, const Console& console,
                                                HeldCommand command = {});
  // What a command should be given, so that the runtimes in it list their functions.
  static Environment environment_for(const RecorderOptions& options, const std::vector<std::string>& command);
  Recorder(const Recorder&) = delete;
  ~Recorder();

  // The events as the sink will see them, and the host.
  const perfdata::Metadata& metadata() const { return metadata_; }
  // Whether records are put in time order on their way, which holds them back for a round.
  bool orders_records() const { return options_.off_cpu || options_.stacks == Stacks::kAuto; }
  // Whether the rings can fill within milliseconds.
  bool expects_bursts() const { return options_.sampling.bursts || options_.sampling.floods; }
  // By the monotonic clock. No event is older: a BPF program with a ring of its own writes from then on.
  uint64_t opened_at() const { return opened_at_; }
  const capture::Sampler& sampler() const { return *sampler_; }

  // Enables the events, and calls `release_command` once they are ready for it. The sink is called from another
  // thread, from the first step() until finish() or the recorder's end.
  Status start(capture::RecordSink& sink, const std::function<Status()>& release_command = {});
  // step() is due when one of these is readable, or after this long. Both may change with each step.
  std::vector<int> descriptors() const { return sampler_->descriptors(); }
  uint64_t patience_nanos() const;
  // Delivers a round, and follows CPU hotplug. It never waits for the sink. False once the capture is over: the
  // processes attached to have exited, the time is up, or the sink wants no more.
  Result<bool> step();
  // For --control: all events, or the one of that name.
  Status set_running(bool is_on, std::string_view event);
  // Brings out what the stages are holding back, and asks the sink for a snapshot.
  Status snapshot();
  // Disables the events, and waits until the sink has had the rest.
  Status finish();

  Losses losses() const;
  // The same in words, with what to change on record's command line, and what the runtimes have to say.
  std::vector<Notice> loss_notices() const;
  // Whether the default event is cpu-clock for want of a counter of cycles.
  bool lacks_cycles() const { return lacks_cycles_; }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  struct AttachedProgram {
    size_t first_event;
    bpf::Tracer tracer;
    bool is_for_probes = false;
  };

  Recorder(RecorderOptions options, const Console& console, HeldCommand command);
  Status choose_stacks(const std::vector<capture::Event>& events);
  Status choose_rate();
  Result<std::vector<capture::Event>> choose_events();
  void replace_missing_cycles(std::vector<capture::Event>& events);
  Status find_probes(std::vector<capture::Event>& events);
  Status choose_clock(const std::vector<capture::Event>& events);
  Status open_events(std::vector<capture::Event> events, const capture::Target& target);
  void add_wakeups(const capture::Target& target, std::vector<capture::Event>& events);
  Status open_with_kernel_unwinder(std::vector<capture::Event> events, const capture::Target& target);
  Status open_sampler(std::vector<capture::Event> events, const capture::Target& target);
  void explain_fallbacks() const;
  void explain_unwinding() const;
  std::vector<perfdata::Event> events_as_opened() const;
  std::vector<perfdata::Event> events_with_stacks() const;
  Status describe();

  void track_runtimes();
  void build_stages(capture::RecordSink& sink);
  capture::Synthesizer synthesizer() const;
  void synthesize_kernel();
  Status synthesize_tasks();
  std::optional<capture::Target> possible_sleepers() const;
  void synthesize_sleepers(const capture::Target& sleepers, std::string_view kallsyms);
  Status enable();
  Status drain_programs();
  Status deliver_round();
  Status follow_hotplug();

  ChangeTolerance tolerance_;  // the sampled programs may be overwritten at any time
  RecorderOptions options_;
  const Console& console_;
  HeldCommand command_;
  std::unique_ptr<bpf::KernelUnwinder> kernel_unwinder_;
  std::string why_copies_;  // where the kernel unwinder was not ruled out by an option
  std::optional<capture::Sampler> sampler_;
  perfdata::Metadata metadata_;
  bool lacks_cycles_ = false;
  std::optional<size_t> off_cpu_event_;
  std::optional<size_t> wakeup_event_;
  std::optional<size_t> waker_event_;
  std::unique_ptr<probe::EventProbes> probes_;  // null where -e names none
  std::vector<AttachedProgram> programs_;
  bpf::LongCopies long_copies_;
  std::unique_ptr<runtimes::Tracker> runtimes_;  // null where stacks are stored as they are

  // Records pass through these from the last to the first.
  std::unique_ptr<OffCpuStage> off_cpu_;
  std::unique_ptr<UnwindStage> unwinder_;
  std::unique_ptr<RuntimeStage> runtime_stage_;
  std::unique_ptr<GeneratedCodeStage> generated_code_;
  std::optional<RecordQueue> queue_;
  std::unique_ptr<IdentifyStage> identifier_;
  std::optional<bpf::StackJoiner> joiner_;
  capture::RecordSink* first_stage_ = nullptr;

  std::string synthesized_;  // waiting for the next round
  uint64_t opened_at_ = 0;
  uint64_t enable_at_ = kNever;
  uint64_t stop_at_ = kNever;
  RoundPacer pacer_;
  uint64_t look_around_at_ = 0;  // for new CPUs, and for the target's exit
};

}  // namespace sonde::record
