#include "sonde/perfetto/recorder.h"

#include <algorithm>

#include "perf_source.h"
#include "process_source.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/timeline/fields.h"
#include "sonde/timeline/perfetto_ftrace.h"
#include "system_packets.h"

namespace sonde::perfetto {
namespace {

constexpr uint64_t kNanosPerMilli = 1'000'000;

class Recorder {
 public:
  Recorder(const Config& config, const RecorderHooks& hooks, const Console& console)
      : config_(config), hooks_(hooks), console_(console), store_(config, hooks.write) {}

  Status open() {
    if (config_.ftrace) SONDE_TRY(open_ftrace(*config_.ftrace));
    for (const ProcessStatsConfig& stats : config_.process_stats)
      processes_.emplace_back(stats, store_, session_ ? std::optional(session_->tracefs()) : std::nullopt);
    for (const PerfConfig& perf : config_.perf) {
      auto source = PerfSource::open(perf, timeline::sequence::kFirstSamples + perf_.size(), store_);
      if (!source) return source.take_error().within("linux.perf");
      perf_.push_back(source.take());
    }
    return {};
  }

  Status run(tracefs::RunControl& control) {
    SONDE_TRY(start_sources());
    SONDE_TRY(control.start(config_.duration_ms * kNanosPerMilli));
    // Only now, so that a command that cannot start leaves an earlier file alone.
    store_.write_now(clock_snapshot_packet() + system_info_packet(hooks_.producer));
    SONDE_TRY(hooks_.on_started());
    schedule_timers();
    const uint64_t drain_period = (config_.ftrace ? config_.ftrace->drain_period_ms : 1000) * kNanosPerMilli;
    for (bool more = false; !store_.is_closed();) {
      const uint64_t timeout = std::min(run_timers(), drain_period);
      if (!control.wait(capture_ ? capture_->descriptors() : std::vector<int>(), more ? 0 : timeout)) break;
      if (capture_) more = SONDE_TRY(capture_->read_some(page_handler()));
      for (ProcessSource& source : processes_) source.describe_noticed();
    }
    return {};
  }

  // What has been recorded is written even where a source has failed.
  Result<Recorded> finish(Status outcome) {
    const auto note = [&outcome](Status status) {
      if (outcome && !status) outcome = std::move(status);
    };
    for (const auto& source : perf_) source->request_stop();
    if (capture_) note(capture_->stop(page_handler()));
    flush_events();
    for (ProcessSource& source : processes_) source.finish();
    for (const auto& source : perf_) note(source->join());
    note(store_.finish(clock_snapshot_packet() + ftrace_stats()));
    report_losses();
    if (session_) note(session_->restore());
    SONDE_TRY(std::move(outcome));
    for (const auto& source : perf_) recorded_.samples += source->samples();
    return recorded_;
  }

  bool has_begun() const { return !timers_.empty(); }

 private:
  struct Timer {
    uint64_t period, due;
    std::function<void()> run;
  };

  Status open_ftrace(const FtraceConfig& ftrace) {
    session_ = SONDE_TRY(tracefs::Session::open(SONDE_TRY(tracefs::Tracefs::open())));
    const auto catalog = SONDE_TRY(timeline::EventCatalog::of(session_->tracefs()));
    timeline::CaptureOptions options{.tids = ftrace.tids, .markers = ftrace.markers, .skip_failed_events = true};
    if (ftrace.buffer_kb != 0) options.buffer_kb = ftrace.buffer_kb;
    const auto add = [&](std::string_view pattern) {
      const std::vector<std::string> found = catalog.match(pattern);
      options.events.insert(options.events.end(), found.begin(), found.end());
      return !found.empty();
    };
    for (const std::string& event : ftrace.events)
      if (!add(event) && event != "ftrace/print" && event != "print") unknown_events_.push_back(event);
    for (const std::string& category : ftrace.categories)
      for (const std::string_view pattern : category_events(category).value_or(std::vector<std::string_view>()))
        add(pattern);
    const std::string hint = unknown_events_.size() == 1 ? catalog.suggestion(unknown_events_[0]) : "";
    Config rest = config_;
    rest.ftrace.reset();
    if (options.events.empty() && !options.markers && !rest.records_anything())
      return fail("there is nothing to record: this kernel lacks {}", join(unknown_events_, ", ")).with_hint(hint);
    if (!unknown_events_.empty()) console_.warn("this kernel lacks these events: " + join(unknown_events_, ", "), hint);
    capture_.emplace(SONDE_TRY(timeline::Capture::open(*session_, std::move(options), console_)));
    if (!capture_->failed_events().empty())
      console_.warn("the kernel refused to enable " + join(capture_->failed_events(), ", "));
    // Read now, because there may be no time for it at the end.
    if (ftrace.symbolize && capture_->symbols().empty())
      console_.warn("kernel addresses are hidden, so functions appear as numbers",
                    "run: sysctl kernel.kptr_restrict=1");
    decoder_ = &capture_->add_decoder(trace_);
    const timeline::FtraceEncoding encoding{ftrace.compact_sched, ftrace.symbolize, ftrace.generic_events, true,
                                            store_.chunk_size(ftrace.buffer, 32 << 10)};
    for (auto& encoder : encoders_)
      encoder.emplace(encoding,
                      [this, buffer = ftrace.buffer](std::string chunk) { store_.add(buffer, std::move(chunk)); });
    return {};
  }

  Status start_sources() {
    if (config_.system_info) store_.add(*config_.system_info, cpu_info_packet());
    for (ProcessSource& source : processes_) source.start();
    for (const auto& source : perf_) SONDE_TRY(source->start());
    return capture_ ? capture_->start() : Status();
  }

  void schedule_timers() {
    constexpr uint64_t kSnapshotPeriodMillis = 10'000, kFlushPeriodMillis = 1000;
    const auto every = [this, now = monotonic_nanos()](uint64_t millis, bool from_now, std::function<void()> run) {
      timers_.push_back({millis * kNanosPerMilli, from_now ? now : now + millis * kNanosPerMilli, std::move(run)});
    };
    for (const SysStatsConfig& stats : config_.sys_stats)
      for (const auto& [poll, period] : stats.periods_ms)
        every(period, true, [this, &stats, which = poll] { store_.add(stats.buffer, sys_stats_packet(stats, which)); });
    for (ProcessSource& source : processes_)
      if (source.config().poll_ms != 0) every(source.config().poll_ms, true, [&source] { source.poll_memory(); });
    every(kSnapshotPeriodMillis, false, [this] { store_.write_now(clock_snapshot_packet()); });
    // A quiet CPU's events would otherwise reach a ring buffer long after a busy one's.
    every(kFlushPeriodMillis, false, [this] { flush_events(); });
    if (config_.write_into_file) every(config_.file_write_period_ms, false, [this] { flush_events(), store_.drain(); });
  }

  // Returns how long it is until the next is due.
  uint64_t run_timers() {
    uint64_t next = UINT64_MAX;
    for (Timer& timer : timers_) {
      if (const uint64_t now = monotonic_nanos(); now >= timer.due) {
        timer.due += ((now - timer.due) / timer.period + 1) * timer.period;
        timer.run();
      }
      next = std::min(next, timer.due);
    }
    return next - std::min(next, monotonic_nanos());
  }

  timeline::Capture::PageHandler page_handler() {
    return [this](uint32_t ring, uint32_t cpu, std::string_view page) {
      timeline::PageEvents events(*decoder_, cpu, page);
      for (timeline::Event event; events.next(event);) {
        encoders_.at(ring)->add(event);
        recorded_.events += event.type->kind != timeline::EventType::Kind::kLoss;
        for (ProcessSource& source : processes_) {
          const auto change =
              event.type->kind == timeline::EventType::Kind::kSwitch ? timeline::read_switch(event) : std::nullopt;
          source.notice(event.tid, change ? change->prev_name : "", event.time);
          if (change) source.notice(change->next_tid, change->next_name, event.time);
        }
      }
    };
  }

  void flush_events() {
    for (auto& encoder : encoders_)
      if (encoder) encoder->flush();
  }

  std::string ftrace_stats() const {
    if (!capture_) return "";
    // The instance is our own, so its counts started from nothing.
    std::vector<tracefs::CpuStats> at_start = capture_->stats();
    for (tracefs::CpuStats& cpu : at_start) cpu = {.cpu = cpu.cpu};
    return ftrace_stats_packet(false, at_start, unknown_events_, capture_->failed_events()) +
           ftrace_stats_packet(true, capture_->stats());
  }

  void report_losses() const {
    std::vector<timeline::Warning> all = store_.losses();
    if (capture_ && capture_->lost() != 0)
      all.push_back(
          {fmt::format("{} events were lost because the kernel's buffer overran", format_count(capture_->lost())),
           "raise buffer_size_kb in ftrace_config, or record fewer events"});
    for (const auto& source : perf_)
      for (timeline::Warning& warning : source->losses()) all.push_back(std::move(warning));
    for (const timeline::Warning& warning : all) console_.warn(warning.message, warning.hint);
  }

  const Config& config_;
  const RecorderHooks& hooks_;
  const Console& console_;
  TraceStore store_;
  std::unique_ptr<tracefs::Session> session_;
  std::optional<timeline::Capture> capture_;
  timeline::Trace trace_;
  timeline::Decoder* decoder_ = nullptr;
  std::array<std::optional<timeline::FtraceEncoder>, 2> encoders_;  // for each of a CPU's rings
  std::vector<std::string> unknown_events_;
  std::deque<ProcessSource> processes_;
  std::vector<std::unique_ptr<PerfSource>> perf_;
  std::vector<Timer> timers_;
  Recorded recorded_;
};

}  // namespace

Result<Recorded> record(const Config& config, tracefs::RunControl& control, const RecorderHooks& hooks,
                        const Console& console) {
  Recorder recorder(config, hooks, console);
  SONDE_TRY(recorder.open());
  Status outcome = recorder.run(control);
  if (!outcome && !recorder.has_begun()) return outcome.take_error();
  return recorder.finish(std::move(outcome));
}

}  // namespace sonde::perfetto
