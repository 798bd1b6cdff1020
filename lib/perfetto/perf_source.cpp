#include "perf_source.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/capture/description.h"
#include "sonde/capture/queue.h"
#include "sonde/capture/synthesis.h"
#include "sonde/perfetto/process_source.h"
#include "sonde/symbols/build_id_cache.h"
#include "sonde/tracefs/mount.h"
#include "sonde/unwind/unwinder.h"

namespace sonde::perfetto {
namespace {

capture::SamplingOptions sampling_options(const PerfConfig& config) {
  capture::SamplingOptions options{.frequency = config.period != 0 ? 0 : config.frequency, .period = config.period};
  if (const auto arch = unwind::host_arch()) options.user_registers = unwind::register_mask(*arch);
  const bool unwinds = config.user_frames == PerfConfig::UserFrames::kDwarf && options.user_registers != 0;
  if (config.stacks) options.call_graph = unwinds ? capture::CallGraph::kBoth : capture::CallGraph::kFramePointers;
  options.ring_bytes = config.ring_pages * ::getpagesize();
  options.clock = CLOCK_BOOTTIME;
  options.cpu = true;
  return options;
}

Result<std::string> existing_tasks(const capture::Sampler& sampler) {
  const capture::Synthesizer synthesizer(sampler.layout(), sampler.ids(0).at(0));
  std::string records = synthesizer.kernel();
  const std::vector<capture::Thread> threads = SONDE_TRY(capture::list_threads({}));
  for (auto first = threads.begin(); first != threads.end();) {
    const auto last = std::find_if(first, threads.end(), [&](const capture::Thread& t) { return t.pid != first->pid; });
    records += synthesizer.process({std::exchange(first, last), last});
  }
  return records;
}

}  // namespace

Result<std::unique_ptr<PerfSource>> PerfSource::open(const PerfConfig& config, uint32_t sequence_id,
                                                     TraceStore& store) {
  std::optional<tracefs::Tracefs> tracefs;
  const capture::EventSources sources{.tracefs_root = [&tracefs]() -> Result<std::string> {
    return tracefs.emplace(SONDE_TRY(tracefs::Tracefs::open())).root();
  }};
  std::vector<capture::Event> events = SONDE_TRY(capture::parse_events(config.event, sources));
  for (capture::Event& event : events) event.filter = config.filter;
  capture::Sampler sampler =
      SONDE_TRY(capture::Sampler::open(std::move(events), {.cpus = config.cpus}, sampling_options(config)));
  std::unique_ptr<PerfSource> source(new PerfSource(config, std::move(sampler)));
  for (const capture::Event& event : source->sampler_.events())
    source->metadata_.events.push_back({event.attr, event.name, source->sampler_.ids(source->metadata_.events.size())});
  capture::describe_host(sources, source->metadata_);
  source->replay_.emplace(source->metadata_,
                          replay::ReplayOptions{.search = {.cache = symbols::default_cache_directory()}, .live = true});
  SampleEncoding encoding{sequence_id, config.name, config.stacks, config.kernel_frames,
                          config.user_frames != PerfConfig::UserFrames::kNone};
  encoding.chunk_size = store.chunk_size(config.buffer, size_t{512} << 10);
  source->encoder_.emplace(*source->replay_, std::move(encoding), [&store, buffer = config.buffer](std::string chunk) {
    store.add(buffer, std::move(chunk));
  });
  source->stop_ = SONDE_TRY(make_pipe());
  return source;
}

PerfSource::~PerfSource() { join().take(); }

Status PerfSource::start() {
  SONDE_TRY(sampler_.start());
  SONDE_TRY(write(SONDE_TRY(existing_tasks(sampler_))));
  // Now, because there may be no time for it at the end.
  if (config_.kernel_frames) replay_->machine().objects().prefetch_kernel_symbols();
  thread_ = std::thread([this] { status_ = run(); });
  return {};
}

Status PerfSource::join() {
  request_stop();
  if (thread_.joinable()) thread_.join();
  return std::move(status_);
}

Status PerfSource::run() {
  pollfd stop{stop_.read_end.get(), POLLIN, 0};
  capture::RecordQueue queue(*this, metadata_.events);
  while (::poll(&stop, 1, 0) == 0) {
    SONDE_TRY(sampler_.wait(config_.read_period_ms * 1'000'000, {&stop.fd, 1}));
    SONDE_TRY(sampler_.drain(queue));
    SONDE_TRY(queue.end_round());
  }
  SONDE_TRY(sampler_.stop(queue));
  SONDE_TRY(queue.finish());
  replay_->end_input();
  replay_->deliver(*this);
  encoder_->flush();
  return {};
}

Status PerfSource::write(std::string_view records) {
  const auto copy = std::make_shared<const std::string>(records);
  replay_->push({*copy, copy});
  return {};
}

Status PerfSource::end_round() {
  constexpr uint64_t kFlushPeriod = 5 * kNanosPerSecond;
  SONDE_TRY(write(bytes_of(perf_event_header{perfdata::kRecordFinishedRound, 0, sizeof(perf_event_header)})));
  replay_->deliver(*this);
  if (monotonic_nanos() - flushed_at_ < kFlushPeriod) return {};
  encoder_->flush();
  flushed_at_ = monotonic_nanos();
  return {};
}

bool PerfSource::in_scope(const replay::Sample& sample) {
  const auto lists = [&](const std::vector<int>& pids) {
    return std::find(pids.begin(), pids.end(), sample.pid) != pids.end();
  };
  const auto [known, is_new] = scope_.try_emplace({sample.pid, sample.thread->comm}, false);
  if (!is_new) return known->second;
  // As in Perfetto, a pattern with a leading slash is for the program's whole path, and any other for its last part.
  const std::vector<std::string> words = command_line_of(sample.pid);
  const std::string program = words.empty() ? replay_->comm(sample.thread->comm) : words[0];
  const auto matches = [&](const std::vector<std::string>& patterns) {
    return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
      return glob_match(pattern, pattern.starts_with('/') ? program : base_name(program)) ||
             pattern == replay_->comm(sample.thread->comm);
    });
  };
  const bool targeted =
      (config_.pids.empty() && config_.commands.empty()) || lists(config_.pids) || matches(config_.commands);
  return known->second = targeted && !lists(config_.excluded_pids) && !matches(config_.excluded_commands);
}

void PerfSource::on_sample(const replay::Sample& sample) {
  if (sample.thread && !in_scope(sample)) return;
  ++samples_;
  encoder_->add(sample);
}

void PerfSource::on_record(perfdata::Record record, const replay::Sample& when) {
  if (record.type() == PERF_RECORD_LOST) encoder_->add_loss(when, perfdata::lost_count(record));
}

std::vector<Notice> PerfSource::losses() const {
  std::vector<Notice> all;
  if (const uint64_t lost = sampler_.losses().records)
    all.push_back({fmt::format("{} samples of {} were lost", format_count(lost), config_.name),
                   "raise ring_buffer_pages, or sample less often"});
  if (const uint64_t throttles = sampler_.losses().throttles)
    all.push_back(
        {fmt::format("the kernel throttled {} {} times", config_.name, format_count(throttles)), "sample less often"});
  const auto ends = replay_->losses().stack_ends;
  uint64_t cut = 0;
  for (const auto end : {perfdata::StackEnd::kWindow, perfdata::StackEnd::kNoRule, perfdata::StackEnd::kMissingObject,
                         perfdata::StackEnd::kBadAddress, perfdata::StackEnd::kDepthLimit})
    cut += ends[static_cast<size_t>(end)];
  if (cut != 0)
    all.push_back(
        {fmt::format("{} of {} call stacks stop before their root", format_count(cut), format_count(samples_))});
  return all;
}

}  // namespace sonde::perfetto
