#include "sonde/record/session.h"

#include <unistd.h>

#include "sonde/base/ending.h"
#include "sonde/record/file_sink.h"

namespace sonde::record {
namespace {

constexpr uint64_t kFlightBytesPerCpu = uint64_t{1} << 20;
// Where no record is held back for ordering. Waking up is most of what such a recorder costs.
constexpr uint64_t kPlainRound = kNanosPerSecond / 5;

constexpr uint64_t kUnbufferedRound = 5 * kNanosPerMilli;

std::string closing_message(const FileSink& sink, const Recorder& recorder) {
  const Losses& losses = recorder.losses();
  std::string message = sink.summary();
  if (recorder.lacks_cycles()) message += "; sampling cpu-clock (no cycles counter here)";
  if (losses.shed.any()) message += "; dropped " + describe_shed(losses.shed);
  return fmt::format("{}; {} lost", message, losses.records() ? format_count(losses.records()) : "nothing");
}

}  // namespace

Result<Session> Session::open(RecorderOptions options, const std::vector<std::string>& command, const Console& console,
                              bool diverts_command_output) {
  // The command is forked first, so that it has neither our raised limits nor our private mounts.
  const Environment variables = Recorder::environment_for(options, command);
  RunLoop loop = SONDE_TRY(RunLoop::create(
      command,
      {.takes_snapshot_requests = true, .diverts_command_output = diverts_command_output, .environment = variables}));
  HeldCommand held;
  if (!command.empty()) held = {*loop.command_pid(), command.front(), variables};
  ControlChannel control = SONDE_TRY(ControlChannel::open(options.control));
  if (options.realtime_priority) SONDE_TRY(run_in_real_time(options.realtime_priority));
  const bool starts_disabled = options.starts_disabled;
  std::unique_ptr<Recorder> recorder = SONDE_TRY(Recorder::open(std::move(options), console, std::move(held)));
  if (starts_disabled) console.note_as_perf("Events disabled");
  return Session(std::move(loop), std::move(recorder), std::move(control), console);
}

Status Session::start(capture::RecordSink& sink) {
  return recorder_->start(sink, [this] {
    // Only now, so that it is for the thread that drains the rings, and not for those that unwind.
    if (recorder_->expects_bursts()) haste_ = std::make_unique<Haste>();
    return loop_.start();
  });
}

Status Session::obey(const ControlRequest& request) {
  using enum ControlRequest::Verb;
  if (request.verb == kEnable || request.verb == kDisable) {
    SONDE_TRY(recorder_->set_running(request.verb == kEnable, request.event));
    console_.note_as_perf(request.confirmation());
  }
  if (request.verb == kList)
    for (const perfdata::Event& event : recorder_->metadata().events) console_.note_as_perf(event.name);
  if (request.verb == kStop) loop_.end_now();
  return request.verb == kSnapshot ? recorder_->snapshot() : Status();
}

Result<int> Session::run() {
  for (bool goes_on = true; goes_on;) {
    std::vector<int> descriptors = recorder_->descriptors();
    descriptors.push_back(control_.fd());
    goes_on = SONDE_TRY(loop_.wait(descriptors, recorder_->patience_nanos()));
    ++wakeups_;
    SONDE_TRY(control_.serve([this](const ControlRequest& request) { return obey(request); }, console_));
    if (loop_.take_snapshot_request()) SONDE_TRY(recorder_->snapshot());
    if (goes_on) goes_on = SONDE_TRY(recorder_->step());
  }
  SONDE_TRY(recorder_->finish());
  haste_.reset();
  console_.show(recorder_->loss_notices());
  const int status = loop_.finish(console_);
  return console_.as_perf && loop_.fatal_signal() ? kDieOfSignal + loop_.fatal_signal() : status;
}

Result<int> record_to_file(RecorderOptions options, const FileOptions& file, const std::vector<std::string>& command,
                           const Console& console, std::string* final_path) {
  SONDE_TRY(file.check());
  if (options.stacks != Stacks::kAuto && !options.off_cpu) options.round_nanos = kPlainRound;
  if (file.unbuffered) options.round_nanos = kUnbufferedRound;
  std::optional<FileSink> sink;  // outlives the session, whose thread writes to it
  Session session = SONDE_TRY(Session::open(options, command, console, file.path == "-"));
  const Recorder& recorder = session.recorder();
  const uint64_t flight_bytes_per_cpu = options.sampling.ring_bytes ? options.sampling.ring_bytes : kFlightBytesPerCpu;
  sink.emplace(file, recorder.metadata(), flight_bytes_per_cpu * recorder.sampler().ring_count(), console);
  SONDE_TRY(sink->open());
  SONDE_TRY(session.start(*sink));
  sink->start();
  if (command.empty() && !options.duration_nanos && ::isatty(STDERR_FILENO))
    console.note("recording; press Ctrl-C to stop");
  const int status = SONDE_TRY(session.run());
  if (!sink->wants_more()) console.note("stopped at --max-size");
  if (console.as_perf)
    console.note_as_perf(
        fmt::format("[ perf record: Woken up {} times to write data ]\n{}", session.wakeups(), sink->perfs_summary()));
  else
    console.note(closing_message(*sink, recorder));
  if (final_path) *final_path = sink->last_path();
  return status;
}

}  // namespace sonde::record
