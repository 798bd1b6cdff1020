#include "perf_source.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/perfetto/process_source.h"
#include "sonde/record/unwind_stage.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::perfetto {
namespace {

record::Stacks stacks_for(const PerfConfig& config) {
  if (!config.stacks) return record::Stacks::kNone;
  if (config.user_frames != PerfConfig::UserFrames::kDwarf || record::unwinding_registers() == 0)
    return record::Stacks::kFramePointers;
  // The recorder unwinds every sample, on every core. A replay unwinds only those that it is asked for, which for a few
  // chosen processes is far less work than the whole system's.
  const bool has_targets = !config.pids.empty() || !config.commands.empty();
  return has_targets ? record::Stacks::kDwarf : record::Stacks::kAuto;
}

record::RecorderOptions recorder_options_for(const PerfConfig& config) {
  record::RecorderOptions options;
  options.events.requests = {{config.event, config.filter}};
  options.target.all_cpus = true;
  options.target.target.cpus = config.cpus;
  options.sampling.frequency = config.period != 0 ? 0 : config.frequency;
  options.sampling.period = config.period;
  options.sampling.ring_bytes = config.ring_pages * ::getpagesize();
  options.sampling.clock = CLOCK_BOOTTIME;
  options.may_change_clock = true;
  options.sampling.cpu = true;
  options.round_nanos = config.read_period_ms * kNanosPerMilli;
  options.stacks = stacks_for(config);
  return options;
}

uint64_t count_cut_stacks(const replay::Losses& losses) {
  using perfdata::StackEnd;
  uint64_t cut = 0;
  for (size_t index = 0; index < losses.stack_ends.size(); ++index) {
    const auto end = static_cast<StackEnd>(index);
    if (end != StackEnd::kRoot && end != StackEnd::kFramePointer) cut += losses.stack_ends[index];
  }
  return cut;
}

}  // namespace

Result<std::unique_ptr<PerfSource>> PerfSource::open(const PerfConfig& config, uint32_t sequence_id, TraceStore& store,
                                                     const Console& console) {
  constexpr size_t kChunkSize = size_t{512} << 10;
  auto recorder = SONDE_TRY(record::Recorder::open(recorder_options_for(config), console));
  SampleEncoding encoding{.sequence_id = sequence_id,
                          .counter_name = config.name,
                          .stacks = config.stacks,
                          .kernel_frames = config.kernel_frames,
                          .user_frames = config.user_frames != PerfConfig::UserFrames::kNone,
                          .chunk_size = store.chunk_size(config.buffer, kChunkSize)};
  return std::unique_ptr<PerfSource>(
      new PerfSource(config, std::move(recorder), std::move(encoding), store.sink(config.buffer)));
}

PerfSource::PerfSource(PerfConfig config, std::unique_ptr<record::Recorder> recorder, SampleEncoding encoding,
                       ChunkSink sink)
    : config_(std::move(config)),
      sink_(recorder->metadata(), {.search = {.cache = symbols::default_cache_directory()}, .live = true}, *this),
      encoder_(sink_.replay(), std::move(encoding), std::move(sink)),
      recorder_(std::move(recorder)) {}

Status PerfSource::start(RunLoop& loop) {
  measure_suspension();
  // Now, because there may be no time for it at the end.
  if (config_.kernel_frames) sink_.replay().machine().objects().prefetch_kernel_symbols();
  thread_ = SONDE_TRY(record::RecorderThread::start(*recorder_, sink_, loop));
  return {};
}

Status PerfSource::join() {
  Status outcome = thread_->join();
  recorder_losses_ = recorder_->losses();
  if (!outcome) {  // a recorder that has failed may go on delivering until it is destroyed
    thread_.reset();
    recorder_.reset();
  }
  encoder_.flush();
  return outcome;
}

bool PerfSource::in_scope(const replay::Sample& sample) {
  const auto [known, is_new] = scope_.try_emplace({sample.pid, sample.thread->comm}, false);
  if (is_new) known->second = config_.admits(sample.pid, command_line_of(sample.pid), sample.thread->name);
  return known->second;
}

// The two clocks differ by the time that the machine has been suspended.
void PerfSource::measure_suspension() {
  constexpr uint64_t kLeastSuspension = 10 * kNanosPerMilli;  // less is the error of measuring
  const int clock = static_cast<int>(sink_.replay().metadata().clock->clock_id);
  const uint64_t boot = capture::clock_nanos(CLOCK_BOOTTIME);
  const uint64_t difference = boot - std::min(boot, capture::clock_nanos(clock));
  if (difference > suspended_nanos_ + kLeastSuspension) suspended_nanos_ = difference;
}

replay::Sample PerfSource::on_boot_clock(replay::Sample sample) const {
  sample.time += suspended_nanos_;
  return sample;
}

void PerfSource::on_sample(const replay::Sample& sample) {
  if (sample.thread && !in_scope(sample)) return;
  ++samples_;
  encoder_.add(on_boot_clock(sample));
}

void PerfSource::on_record(perfdata::Record record, const replay::Sample& when) {
  if (record.type() == PERF_RECORD_LOST) encoder_.add_loss(on_boot_clock(when), perfdata::lost_count(record));
}

// Slow sampling would take long to fill a chunk, and the file should not lag far behind.
void PerfSource::on_pause() {
  constexpr uint64_t kFlushPeriod = 5 * kNanosPerSecond;
  measure_suspension();
  if (monotonic_nanos() - flushed_at_ < kFlushPeriod) return;
  encoder_.flush();
  flushed_at_ = monotonic_nanos();
}

// The recorder's own notices would advise flags that this command does not have.
std::vector<Notice> PerfSource::losses() {
  const record::Losses& lost = recorder_losses_;
  std::vector<Notice> all;
  if (lost.by_kernel.records != 0)
    all.push_back({fmt::format("{} of {} were lost", record::describe_lost(lost.by_kernel), config_.name),
                   "raise ring_buffer_pages, or sample less often"});
  if (lost.shed.any())
    all.push_back(
        {fmt::format("sonde could not keep up with {}, and dropped {}", config_.name, record::describe_shed(lost.shed)),
         "sample less often"});
  if (lost.by_kernel.throttles != 0)
    all.push_back(
        {fmt::format("the kernel throttled {} {} times", config_.name, format_count(lost.by_kernel.throttles)),
         "sample less often"});
  if (const uint64_t cut = count_cut_stacks(sink_.replay().losses()))
    all.push_back(
        {fmt::format("{} of {} call stacks stop before their root", format_count(cut), format_count(samples_))});
  return all;
}

}  // namespace sonde::perfetto
