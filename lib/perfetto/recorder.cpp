#include "sonde/perfetto/recorder.h"

#include <deque>
#include <memory>

#include "ftrace_source.h"
#include "perf_source.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/run_loop.h"
#include "sonde/base/text.h"
#include "sonde/perfetto/process_source.h"
#include "sonde/perfetto/system_packets.h"

namespace sonde::perfetto {
namespace {

class SourceRunner {
 public:
  SourceRunner(const Config& config, RunLoop& loop, TraceStore::Write write, const Console& console)
      : config_(config), loop_(loop), console_(console), store_(config, std::move(write)) {}

  Status open() {
    if (config_.ftrace) {
      Config others = config_;
      others.ftrace.reset();
      const auto observe = [this](const timeline::Event& event) {
        for (ProcessSource& source : processes_) source.observe(event);
      };
      ftrace_ = SONDE_TRY(FtraceSource::open(*config_.ftrace, !others.records_anything(), store_, observe, console_));
    }
    for (const ProcessStatsConfig& stats : config_.process_stats)
      processes_.emplace_back(stats, store_, ftrace_ ? std::optional(ftrace_->tracefs()) : std::nullopt);
    for (const PerfConfig& perf : config_.perf) {
      auto source = PerfSource::open(perf, sequence::kFirstSamples + perf_.size(), store_, console_);
      if (!source) return source.take_error().within("linux.perf");
      perf_.push_back(source.take());
    }
    return {};
  }

  Status start(std::string_view producer) {
    if (config_.system_info) store_.add(*config_.system_info, cpu_info_packet());
    for (ProcessSource& source : processes_) source.start();
    for (const auto& source : perf_) SONDE_TRY(source->start(loop_));
    if (ftrace_) SONDE_TRY(ftrace_->start());
    SONDE_TRY(loop_.start(config_.duration_ms * kNanosPerMilli));
    // Only now, so that a command that cannot start leaves an earlier file alone.
    store_.write_now(clock_snapshot_packet() + system_info_packet(producer));
    return {};
  }

  Status run() {
    schedule_polls();
    schedule_upkeep();
    const uint64_t drain_period = config_.ftrace ? config_.ftrace->drain_period_ms * kNanosPerMilli : kNanosPerSecond;
    bool behind = false;
    while (!store_.is_closed()) {
      const std::vector<int> rings = ftrace_ ? ftrace_->descriptors() : std::vector<int>();
      if (!SONDE_TRY(loop_.wait(rings, behind ? 0 : drain_period))) break;
      if (ftrace_) behind = SONDE_TRY(ftrace_->read_some());
      for (ProcessSource& source : processes_) source.describe_noticed();
    }
    return {};
  }

  // What has been recorded is written even where a source has failed. Returns the first failure.
  Status finish(Status outcome) {
    const auto keep_first = [&outcome](Status status) {
      if (outcome && !status) outcome = std::move(status);
    };
    for (const auto& source : perf_) source->request_stop();
    if (ftrace_) keep_first(ftrace_->stop());
    for (ProcessSource& source : processes_) source.finish();
    for (const auto& source : perf_) keep_first(source->join());
    keep_first(store_.finish(clock_snapshot_packet() + (ftrace_ ? ftrace_->stats_packets() : "")));

    console_.show(store_.losses());
    if (ftrace_) console_.show(ftrace_->losses());
    for (const auto& source : perf_) console_.show(source->losses());
    if (ftrace_) keep_first(ftrace_->restore_tracefs());
    return outcome;
  }

  // "12 events and 3 samples"
  std::string tally() const {
    std::string text = format_count(ftrace_ ? ftrace_->events() : 0) + " events";
    uint64_t samples = 0;
    for (const auto& source : perf_) samples += source->samples();
    if (!perf_.empty()) text += fmt::format(" and {} samples", format_count(samples));
    return text;
  }

 private:
  void every(uint64_t millis, std::function<void()> action) {
    loop_.every(millis * kNanosPerMilli, [action = std::move(action)] {
      action();
      return Status();
    });
  }

  // Each is also made at once, so that the shortest run has one.
  void schedule_polls() {
    const auto poll_every = [this](uint64_t millis, const std::function<void()>& poll) {
      every(millis, poll);
      poll();
    };
    for (const SysStatsConfig& stats : config_.sys_stats)
      for (const auto& [poll, period] : stats.periods_ms)
        poll_every(period, [this, &stats, which = poll] { store_.add(stats.buffer, sys_stats_packet(stats, which)); });
    for (ProcessSource& source : processes_)
      if (source.config().poll_ms != 0) poll_every(source.config().poll_ms, [&source] { source.poll_memory(); });
  }

  void schedule_upkeep() {
    constexpr uint64_t kSnapshotPeriodMillis = 10'000;
    constexpr uint64_t kFlushPeriodMillis = 1000;
    every(kSnapshotPeriodMillis, [this] { store_.write_now(clock_snapshot_packet()); });
    // A quiet CPU's events would otherwise reach a ring buffer long after a busy one's.
    if (ftrace_) every(kFlushPeriodMillis, [this] { ftrace_->flush(); });
    if (!config_.write_into_file) return;
    every(config_.file_write_period_ms, [this] {
      if (ftrace_) ftrace_->flush();
      store_.drain();
    });
  }

  const Config& config_;
  RunLoop& loop_;
  const Console& console_;
  TraceStore store_;
  std::unique_ptr<FtraceSource> ftrace_;
  std::deque<ProcessSource> processes_;
  std::vector<std::unique_ptr<PerfSource>> perf_;
};

// A run that has failed leaves an earlier trace its name, and what it has itself as NAME.partial.
Error keep_beside_earlier(ReplacedFile& file, Error error) {
  if (!file.keep_as_partial()) return error;
  return std::move(error).with_hint(fmt::format("what could be written is in {}", file.path()));
}

}  // namespace

Result<int> record_trace(const Config& config, const RecorderOptions& options, const Console& console) {
  RunLoop loop = SONDE_TRY(tracefs::create_tracing_loop(options.command));
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(options.output));
  const auto write = [&file, &config](std::string_view bytes) -> Status {
    SONDE_TRY(file.write(bytes));
    return config.write_into_file ? file.commit() : file.reserve();
  };
  SourceRunner sources(config, loop, write, console);
  SONDE_TRY(sources.open());
  SONDE_TRY(sources.start(options.producer));
  if (options.on_started) SONDE_TRY(options.on_started());
  if (Status ended = sources.finish(sources.run()); !ended) return keep_beside_earlier(file, ended.take_error());
  SONDE_TRY(file.finish(console));
  console.note(fmt::format("recorded {} to {} ({})", sources.tally(), file.path(), format_size(file.size())));
  return loop.finish(console);
}

}  // namespace sonde::perfetto
