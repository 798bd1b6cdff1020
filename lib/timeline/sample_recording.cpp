#include "sample_recording.h"

#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "sonde/replay/shortcomings.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::timeline {

SampleRecording::SampleRecording(std::string path, std::unique_ptr<record::Recorder> recorder, const Console& console)
    : path_(std::move(path)),
      file_({.path = path_}, recorder->metadata(), 0, console),
      recorder_(std::move(recorder)) {}

Result<std::unique_ptr<SampleRecording>> SampleRecording::open(const std::string& output, std::vector<int> pids,
                                                               const Console& console) {
  record::RecorderOptions options;
  options.events.requests = {{"cpu-clock"}};  // a hardware counter cannot have the boot clock
  options.target.all_cpus = pids.empty();
  options.target.target.pids = std::move(pids);
  options.sampling.clock = CLOCK_BOOTTIME;
  options.sampling.cpu = true;
  options.stacks = record::Stacks::kAuto;
  auto recorder = SONDE_TRY(record::Recorder::open(std::move(options), console));
  std::unique_ptr<SampleRecording> samples(new SampleRecording(output + ".samples", std::move(recorder), console));
  SONDE_TRY(samples->file_.open());
  return samples;
}

Status SampleRecording::start(RunLoop& loop) {
  file_.start();
  thread_ = SONDE_TRY(record::RecorderThread::start(*recorder_, file_, loop));
  return {};
}

Status SampleRecording::stop() { return thread_->join(); }

Result<uint64_t> SampleRecording::play(SampleSink& sink, SampleSink::Write write, Trace& trace) {
  const auto recording =
      SONDE_TRY(replay::Recording::open(path_, {.search = {.cache = symbols::default_cache_directory()}}));
  sink.begin_recording(recording->replay(), /*inlined=*/false, std::move(write));
  const PerfImportCounts counts = SONDE_TRY(import_recording(*recording, &sink, trace));
  sink.end_recording();
  sink.join(trace);
  for (Notice& notice : replay::shortcomings(*recording))
    if (notice.is_warning) trace.warnings.push_back(std::move(notice));
  return counts.samples;
}

Status SampleRecording::remove() const {
  return ::unlink(path_.c_str()) == 0 ? Status() : system_error(errno, "cannot remove {}", path_);
}

}  // namespace sonde::timeline
