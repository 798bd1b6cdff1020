#include "sampling.h"

#include <malloc.h>

#include <algorithm>
#include <bit>

#include "sample_sink.h"
#include "sonde/base/process.h"
#include "sonde/base/progress.h"
#include "sonde/record/recorder.h"

namespace sonde::agent {
namespace {

// Waking up is most of what the agent costs, so it does not hurry as `record` does for a missing rule or for a JVM. At
// so few samples the rings have room, and one that fills wakes it.
constexpr uint64_t kAgentsRound = 400 * kNanosPerMilli;

Status settle_recorder(record::RecorderOptions& options) {
  constexpr uint64_t kAllRings = uint64_t{32} << 20, kLeastRing = uint64_t{256} << 10, kUsualRing = uint64_t{2} << 20;
  constexpr size_t kQueueBytes = size_t{32} << 20;
  // Nanoseconds mean the same on every machine of a fleet, which cycles do not. An idle CPU gives no samples.
  options.events.requests = {{"cpu-clock:I"}};
  options.stacks = record::Stacks::kAuto;
  options.sampling.clock = CLOCK_MONOTONIC;
  options.sampling.cgroups = true;
  options.queue_bytes = kQueueBytes;
  const uint64_t ring = std::bit_floor(kAllRings / SONDE_TRY(options.kernel.present_cpus()).size());
  if (options.sampling.ring_bytes == 0 && ring < kUsualRing) options.sampling.ring_bytes = std::max(ring, kLeastRing);
  return {};
}

// Each by its name and address. Empty for a kernel without modules.
std::vector<std::string> loaded_modules() {
  constexpr size_t kAddressField = 5;
  const std::string text = read_file("/proc/modules").value_or("");
  std::vector<std::string> modules;
  for (const std::string_view line : split(text, '\n'))
    if (const std::vector<std::string_view> fields = split(line, ' '); fields.size() > kAddressField)
      modules.push_back(fmt::format("{} {}", fields[0], fields[kAddressField]));
  std::ranges::sort(modules);
  return modules;
}

// The life of one recorder.
class Shift {
 public:
  explicit Shift(Sampling& sampling) : sampling_(sampling) {}

  Status start() {
    recorder_ = SONDE_TRY(record::Recorder::open(sampling_.recorder, sampling_.console));
    sink_.emplace(recorder_->metadata(), sampling_.labels, sampling_.collector, sampling_.metrics);
    SONDE_TRY(recorder_->start(*sink_));
    sampling_.collector.start(monotonic_nanos(), recorder_->metadata().unwinder);
    return {};
  }

  // Returns why another should take over, or "" where sampling is over.
  Result<std::string_view> run() {
    Result<std::string_view> reason = sample();
    const Status finished = recorder_->finish();
    sampling_.collector.pause(monotonic_nanos());
    show_news();
    if (reason && !finished) return finished.error();
    return reason;
  }

 private:
  Result<std::string_view> sample() {
    const uint64_t round = std::min(kAgentsRound, sampling_.interval_nanos);
    uint64_t looked_at = monotonic_nanos();
    while (SONDE_TRY(recorder_->step()) && SONDE_TRY(sampling_.loop.wait(recorder_->descriptors(), round))) {
      sampling_.on_round();
      if (monotonic_nanos() - looked_at < std::min(sampling_.interval_nanos, kLongestBetweenLooks)) continue;
      looked_at = monotonic_nanos();
      ::malloc_trim(0);  // what a burst has left
      if (looked_at >= news_due_) show_news();
      if (const std::string_view reason = reason_to_renew(); !reason.empty()) return reason;
    }
    return std::string_view();
  }

  std::string_view reason_to_renew() const {
    constexpr uint64_t kMostRuntimeFunctions = uint64_t{1} << 16;
    constexpr uint64_t kLongestShift = 24 * 3600 * kNanosPerSecond;
    if (sink_->runtime_functions() >= kMostRuntimeFunctions) return "it has named many functions of runtimes";
    if (!std::ranges::includes(modules_, loaded_modules())) return "a kernel module has been loaded";
    // Attaching anew would change which of the target's children are covered.
    if (sampling_.recorder.target.target.attaches()) return "";
    return monotonic_nanos() - began_at_ >= kLongestShift ? "it has run for a day" : "";
  }

  // A loss that goes on changes its notice, which must not flood the log.
  void show_news() {
    constexpr uint64_t kQuietAfterNews = 600 * kNanosPerSecond;
    std::vector<Notice> notices = recorder_->loss_notices();
    for (Notice& notice : notices) {
      // Those of losses, unlike those of runtimes, name options of record's.
      if (!notice.is_beyond_perf && !notice.hint.empty()) notice.hint = "if this goes on, lower -F or raise -m";
      if (std::ranges::count(shown_, notice) > 0) continue;
      sampling_.console.show(notice);
      news_due_ = monotonic_nanos() + kQuietAfterNews;
    }
    shown_ = std::move(notices);
  }

  static constexpr uint64_t kLongestBetweenLooks = 10 * kNanosPerSecond;

  Sampling& sampling_;
  const std::vector<std::string> modules_ = loaded_modules();
  const uint64_t began_at_ = monotonic_nanos();
  std::vector<Notice> shown_;
  uint64_t news_due_ = 0;
  std::optional<SampleSink> sink_;  // outlives the recorder, whose thread writes to it
  std::unique_ptr<record::Recorder> recorder_;
};

// The processes of -p that are left, with their children, which the last recorder followed. False where none is.
bool attach_anew(capture::Target& target) {
  if (!target.attaches()) return true;
  std::erase_if(target.pids, [](int pid) { return !stat_field(pid, StatField::kState); });
  target.descendants = true;
  return target.attaches();
}

}  // namespace

Status Sampling::run() {
  SONDE_TRY(settle_recorder(recorder));
  do {
    Shift shift(*this);
    SONDE_TRY(shift.start());
    if (metrics.renewals == 0) on_start();
    const std::string_view reason = SONDE_TRY(shift.run());
    if (reason.empty()) return {};
    console.note(fmt::format("renewing the recorder, as {}", reason));
    ++metrics.renewals;
  } while (attach_anew(recorder.target.target));
  return {};
}

}  // namespace sonde::agent
