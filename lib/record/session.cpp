#include "sonde/record/session.h"

#include <unistd.h>

#include "sonde/record/file_sink.h"

namespace sonde::record {
namespace {

constexpr uint64_t kFlightBytesPerCpu = uint64_t{1} << 20;
// Where no record is held back for ordering. Waking up is most of what such a recorder costs.
constexpr uint64_t kPlainRound = kNanosPerSecond / 5;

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
  std::unique_ptr<Recorder> recorder = SONDE_TRY(Recorder::open(std::move(options), console, std::move(held)));
  return Session(std::move(loop), std::move(recorder), console);
}

Status Session::start(capture::RecordSink& sink) {
  return recorder_->start(sink, [this] {
    // Only now, so that it is for the thread that drains the rings, and not for those that unwind.
    if (recorder_->expects_bursts()) haste_ = std::make_unique<Haste>();
    return loop_.start();
  });
}

Result<int> Session::run() {
  for (bool goes_on = true; goes_on;) {
    goes_on = SONDE_TRY(loop_.wait(recorder_->descriptors(), recorder_->patience_nanos()));
    if (loop_.take_snapshot_request()) SONDE_TRY(recorder_->snapshot());
    if (goes_on) goes_on = SONDE_TRY(recorder_->step());
  }
  SONDE_TRY(recorder_->finish());
  haste_.reset();
  console_.show(recorder_->loss_notices());
  return loop_.finish(console_);
}

Result<int> record_to_file(RecorderOptions options, const FileOptions& file, const std::vector<std::string>& command,
                           const Console& console, std::string* final_path) {
  SONDE_TRY(file.check());
  if (options.stacks != Stacks::kAuto && !options.off_cpu) options.round_nanos = kPlainRound;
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
  console.note(closing_message(*sink, recorder));
  if (final_path) *final_path = sink->last_path();
  return status;
}

}  // namespace sonde::record
