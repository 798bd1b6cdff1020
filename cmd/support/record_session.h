// One capture from start to end: the command, the events, the signals, and the stages between the rings and a sink.
//
//   auto session = RecordSession::open(options, command, invocation);   // the command is forked, and held
//   session->start(sink);                                               // the command runs
//   while (session->step()) ...;
//   session->finish();
//   return session->end_workload();
#pragma once

#include <memory>
#include <optional>

#include "sonde/base/signals.h"
#include "sonde/base/workload.h"
#include "sonde/bpf/tracer.h"
#include "sonde/capture/description.h"
#include "sonde/capture/off_cpu.h"
#include "sonde/capture/queue.h"
#include "sonde/capture/synthesis.h"
#include "support/command.h"
#include "support/record_options.h"

namespace sonde::cmd {

// Events that a BPF program fills, in place of the default event.
struct EventFeed {
  bpf::Program program;
  // Changes what the recording says about them. They are its first events.
  void (*describe)(perfdata::Metadata& metadata, capture::TracingData& tracing);
};

struct SessionSetup {
  std::vector<std::string> command;  // may be empty
  const EventFeed* feed = nullptr;
  bool sink_is_slow = false;         // call the sink from a thread of its own, as stacks and --off-cpu do anyway
  bool output_takes_stdout = false;  // the command's standard output goes to standard error
};

class RecordSession {
 public:
  // Call it before starting any thread: it blocks the signals that end a capture.
  static Result<std::unique_ptr<RecordSession>> open(const CaptureOptions& options, const SessionSetup& setup,
                                                     Invocation& invocation);
  ~RecordSession();

  // The events as the sink will see them, and the host.
  const perfdata::Metadata& metadata() const { return metadata_; }
  const capture::Sampler& sampler() const { return *sampler_; }
  // Whether the sink is called on another thread than the caller's.
  bool is_threaded() const;

  // The sink is first called by step(), and must outlive finish() or the session.
  Status start(capture::RecordSink& sink);
  // Waits, a fifth of a second at most, for records or for `wake_fd` to be readable, and delivers a round.
  // False once the capture is over: the target has exited, the time is up, or a signal says so.
  Result<bool> step(int wake_fd = -1);
  // Delivers the rest, and warns of anything lost.
  Status finish();
  // step() to the end, and finish().
  Status run();
  // Ends the command if it still runs. Its exit status; 0 if there was none, or if a limit of ours ended it.
  int end_workload();

  // After finish().
  uint64_t lost() const { return lost_; }

 private:
  RecordSession(const CaptureOptions& options, SessionSetup setup, Console& console, SignalWatcher signals);
  Status choose_rate();
  Result<std::vector<capture::Event>> choose_events();
  Status open_events(const capture::Target& target);
  void add_wakeups(const capture::Target& target, std::vector<capture::Event>& events);
  void explain_fallbacks() const;
  std::vector<perfdata::Event> events_as_opened() const;
  Status describe(const Invocation& invocation);
  void build_stages(capture::RecordSink& sink);
  capture::Synthesizer synthesizer() const;
  void synthesize_kernel();
  Status synthesize_tasks();
  Status enable();
  Status drain_tracers();
  Status deliver_round();
  Result<bool> handle_signals();
  Result<bool> tick();
  void warn_of_losses() const;

  CaptureOptions options_;
  SessionSetup setup_;
  Console& console_;
  SignalWatcher signals_;
  capture::EventSources sources_;
  std::optional<Workload> workload_;
  std::optional<capture::Sampler> sampler_;
  perfdata::Metadata metadata_;
  bool lacks_cycles_ = false;
  std::optional<size_t> off_cpu_event_, wakeup_event_;
  std::vector<std::pair<size_t, bpf::Tracer>> tracers_;  // each with the index of its first event

  // Records pass through these from the last to the first.
  std::unique_ptr<capture::OffCpuStage> off_cpu_;
  std::unique_ptr<capture::RecordSink> unwinder_;
  std::unique_ptr<capture::RecordQueue> queue_;
  capture::RecordSink* first_stage_ = nullptr;

  std::string synthesized_;  // waiting for the next round
  uint64_t enable_at_ = UINT64_MAX, stop_at_ = UINT64_MAX, tick_at_ = 0;
  bool interrupted_ = false;
  uint64_t lost_ = 0;
};

}  // namespace sonde::cmd
