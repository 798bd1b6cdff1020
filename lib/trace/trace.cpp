#include "sonde/trace/trace.h"

#include <absl/container/flat_hash_set.h>
#include <unistd.h>

#include "line_printer.h"
#include "sonde/base/progress.h"
#include "sonde/base/replaced_file.h"
#include "sonde/bpf/calls.h"
#include "sonde/record/busy_program.h"
#include "sonde/record/live_run.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/script/analysis.h"

namespace sonde::trace {
namespace {

// Prints what is to be shown, and counts the calls that the kernel has not.
class TraceConsumer : public replay::Consumer {
 public:
  TraceConsumer(const TraceOptions& options, bool has_calls, const bpf::CallTallies& tallies, Output& out)
      : options_(options), has_calls_(has_calls), tallies_(tallies), out_(out) {}

  void begin(LinePrinter printer) { printer_.emplace(std::move(printer)); }
  const LinePrinter& printer() const { return *printer_; }

  void on_sample(const replay::Sample& sample) override {
    if (!has_calls_ || sample.event > 0) {
      if (options_.shows && std::ranges::count(options_.ignored_pids, sample.pid) == 0) printer_->print_event(sample);
      return;
    }
    const std::optional<Call> call = Call::decode(sample.raw);
    if (!call) {
      ++malformed_;
      return;
    }
    if (call->has(kCallIsUncounted)) count(*call, sample);
    if (call->has(kCallIsShown)) printer_->print_call(*call, sample);
  }

  void on_record(perfdata::Record record, const replay::Sample& /*when*/) override {
    if (record.type() == PERF_RECORD_LOST && options_.shows) printer_->print_loss(perfdata::lost_count(record));
    if (record.type() != PERF_RECORD_EXIT || !options_.summarises) return;
    if (const auto task = perfdata::decode_task(record)) exited_.insert(task->tid);
  }

  void on_pause() override {
    if (status_) status_ = out_.flush();
    if (status_ && !exited_.empty() && monotonic_nanos() >= next_sweep_) status_ = sweep();
  }

  bool wants_more() const override { return status_.ok() && printer_->wants_more(); }

  Result<Summary> finish() {
    SONDE_TRY(std::move(status_));
    if (malformed_) return fail("the kernel sent {} reports of calls that cannot be read", malformed_);
    SONDE_TRY(tallies_.read_all([this](const CallTallyKey& key, const CallTally& tally) { summary_.add(key, tally); }));
    return std::move(summary_);
  }

 private:
  void count(const Call& call, const replay::Sample& sample) {
    const uint64_t duration = call.record.duration;
    const uint64_t bits = bits_within_bucket(duration);
    CallTally tally{.since = sample.time, .pid = sample.pid};
    sample.thread->name.copy(tally.comm, sizeof tally.comm);
    add_to_tally(&tally, duration, bits);
    const uint16_t bucket = call.has(kCallIsUntimed) ? uint16_t{kUntimedBucket} : duration_bucket(duration, bits);
    summary_.add({sample.tid, call.record.id, bucket, call.error()}, tally);
  }

  // It reads the kernel's whole table, so it waits for more threads to exit.
  Status sweep() {
    SONDE_TRY(
        tallies_.take_exited([this](int32_t tid) { return exited_.contains(tid); },
                             [this](const CallTallyKey& key, const CallTally& tally) { summary_.add(key, tally); }));
    for (const int32_t tid : exited_) summary_.retire(tid);
    exited_.clear();
    next_sweep_ = monotonic_nanos() + kNanosPerSecond / 2;
    return {};
  }

  const TraceOptions& options_;
  const bool has_calls_;
  const bpf::CallTallies& tallies_;
  Output& out_;
  std::optional<LinePrinter> printer_;
  Summary summary_;
  absl::flat_hash_set<int32_t> exited_;
  uint64_t next_sweep_ = 0;
  uint64_t malformed_ = 0;
  Status status_;
};

bool traces_calls(const TraceOptions& options) {
  return options.traces_calls.value_or(!options.calls.empty() || options.recorder.events.requests.empty());
}

Status prepare_recorder(TraceOptions& options, const CallTable& table, bool has_command, bpf::CallTallies& tallies) {
  record::RecorderOptions& recorder = options.recorder;
  recorder.sampling.clock = CLOCK_MONOTONIC;
  recorder.sampling.desired_ring_bytes = script::kBusyTracepointRingBytes;
  recorder.keeps_environment = recorder.stacks == record::Stacks::kNone;
  if (!options.shows) recorder.stacks = record::Stacks::kNone;
  if (!traces_calls(options)) {
    if (recorder.events.requests.empty())
      return usage_error("there is nothing to trace").with_hint("name events with -e");
    if (!options.summarises) return {};
    return usage_error("the summary is of system calls, and -e names none").with_hint("count events with 'sonde stat'");
  }
  const CallSettings settings = SONDE_TRY(plan_calls(options, table));
  SONDE_TRY(bpf::check_requirements());
  record::feed_busy_program({bpf::call_program(settings, tallies), [](perfdata::Metadata&, capture::TracingData&) {}},
                            has_command, recorder);
  return {};
}

void print_ending(const TraceOptions& options, const Summary& summary, const CallTable& table,
                  const replay::Losses& losses, Output& out) {
  if (!options.lines.json) {
    if (options.summarises) print_summary(summary, table, options.summary, out);
    return;
  }
  JsonWriter json(out);
  json.begin_object().field("type", "end").field("lost", losses.lost);
  if (options.summarises) write_summary(summary, table, options.summary, json);
  json.end_object();
  out.write("\n");
}

Result<int> trace_into(Output& out, TraceOptions& options, const std::vector<std::string>& command, Console& console,
                       const std::function<Status()>& on_start = {}) {
  const CallTable table;
  bpf::CallTallies tallies;
  SONDE_TRY(prepare_recorder(options, table, !command.empty(), tallies));
  TraceConsumer consumer(options, traces_calls(options), tallies, out);
  const auto begin = [&](replay::Replay& replay, uint64_t since) {
    consumer.begin({options.lines, table, replay, since, out});
    return Status();
  };
  const record::LiveRunOptions live{.recorder = options.recorder,
                                    .diverts_command_output = &out == &console.out(),
                                    .begin = begin,
                                    .on_start = on_start,
                                    .waiting_note = options.shows ? "" : "counting; Ctrl-C stops and prints"};
  const record::LiveRun run = SONDE_TRY(record::run_live(consumer, live, command, console));
  print_ending(options, SONDE_TRY(consumer.finish()), table, run.sink->replay().losses(), out);
  SONDE_TRY(out.flush());
  std::vector<Notice> notices = replay::shortcomings_of_reading(run.sink->replay());
  replay::add_unnamed_code(consumer.printer().unnamed().code(), notices);
  replay::print_notices(console, notices);
  return run.exit_status;
}

}  // namespace

Result<int> run_trace(TraceOptions options, const std::vector<std::string>& command, Console& console) {
  if (options.output == "-" || (options.output.empty() && options.lines.json))
    return trace_into(console.out(), options, command, console);
  if (options.output.empty()) {
    Output errors(STDERR_FILENO, "standard error");
    return trace_into(errors, options, command, console);
  }
  // It has its name from the start, so that it can be followed, and a kill loses nothing.
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(options.output));
  Output out(file.fd(), file.name());
  const int status = SONDE_TRY(trace_into(out, options, command, console, [&file] { return file.commit(); }));
  SONDE_TRY(file.finish(console));
  return status;
}

}  // namespace sonde::trace
