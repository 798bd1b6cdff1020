#include "sonde/replay/replay.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "stack_resolver.h"

namespace sonde::replay {
namespace {

constexpr uint64_t kOrderingSlack = uint64_t{1} << 20;
constexpr uint16_t kMiscDroppedByFilter = 1 << 15;  // on LOST_SAMPLES: dropped on purpose

bool is_off_cpu(const perfdata::Event& event) { return event.name.starts_with(kOffCpuEvent); }

// 1 where the period is a time already, and 0 where the event does not measure time on a CPU.
uint64_t cpu_nanos_per_sample(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_SOFTWARE)
    return attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK;
  const bool cycles = attr.type == PERF_TYPE_HARDWARE && (attr.config & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
  return cycles && attr.freq && attr.sample_freq ? kNanosPerSecond / attr.sample_freq : 0;
}

uint64_t slack_for(const perfdata::Metadata& metadata, const ReplayOptions& options) {
  // The files of `perf record --threads` each cover the whole time.
  return metadata.other_features.contains(perfdata::kFeatureDirectory) ? UINT64_MAX
         : options.live || options.streamed                            ? 0
                                                                       : kOrderingSlack;
}

}  // namespace

Status check_wall_clock(const perfdata::Metadata& metadata) {
  const auto& events = metadata.events;
  if (std::any_of(events.begin(), events.end(), is_off_cpu) &&
      std::any_of(events.begin(), events.end(), [](auto& event) { return cpu_nanos_per_sample(event.attr) != 0; }))
    return {};
  return fail("--wall needs both CPU samples and off-CPU time, and this recording lacks one")
      .with_hint("record with 'sonde record --off-cpu -g'");
}

Replay::Replay(const perfdata::Metadata& metadata, ReplayOptions options)
    : metadata_(metadata),
      options_(std::move(options)),
      orderer_(events_, slack_for(metadata, options_)),
      machine_(metadata, options_.search),
      frames_(options_.search.demangle),
      tracepoints_(metadata, machine_),
      resolver_(std::make_unique<StackResolver>(metadata, machine_, frames_, options_.live)) {
  refresh_events();
  const Filter& filter = options_.filter;
  filters_ = filter.selects_moments() ||
             (!options_.filter_moments_only && (filter.selects_threads() || filter.selects_functions()));
}

Replay::~Replay() = default;

void Replay::refresh_events() {
  events_.update(metadata_.events);
  while (nanos_per_sample_.size() < metadata_.events.size()) {
    const perfdata::Event& event = metadata_.events[nanos_per_sample_.size()];
    // Only one kind of CPU event may count, or time would count twice. Hybrid CPUs have one of a kind per core type.
    if (!cpu_event_ && cpu_nanos_per_sample(event.attr)) cpu_event_ = event.attr;
    const bool counts = cpu_event_ && event.attr.type == cpu_event_->type &&
                        static_cast<uint32_t>(event.attr.config ^ cpu_event_->config) == 0;
    off_cpu_.push_back(is_off_cpu(event) && metadata_.written_by_sonde());
    nanos_per_sample_.push_back(is_off_cpu(event) ? 1 : counts ? cpu_nanos_per_sample(event.attr) : 0);
  }
}

bool Replay::deliver(Consumer& consumer, uint64_t byte_budget) {
  for (uint64_t done = 0; done < byte_budget;) {
    const std::optional<perfdata::Record> record = orderer_.pop();
    if (!record) return true;
    done += record->size();
    if (record->type() == PERF_RECORD_SAMPLE)
      deliver_sample(*record, consumer);
    else
      deliver_other(*record, consumer);
  }
  return false;
}

void Replay::deliver_sample(perfdata::Record record, Consumer& consumer) {
  recorded_event_ = events_.event_of(record);
  if (recorded_event_ == perfdata::EventTable::kNoEvent) {
    ++losses_.unknown_event;
  } else if (!events_.layout(recorded_event_).decode(record, sample_)) {
    ++losses_.malformed;
  } else {
    sample_.event = recorded_event_;
    sample_.thread = &machine_.thread(sample_.pid, sample_.tid);
    if (sample_.read.empty())
      offer(consumer);
    else
      deliver_counters(consumer);
  }
}

// A sample that reads a group stands for a sample of each member, weighted by how far its counter has moved.
void Replay::deliver_counters(Consumer& consumer) {
  const perfdata::SampleLayout& layout = events_.layout(recorded_event_);
  const auto counters = layout.counters(sample_);
  if (counters.empty()) return offer(consumer);
  for (const auto& [id, value] : counters) {
    sample_.period = value - std::exchange(last_counts_[{id, layout.attr().inherit ? sample_.tid : -1}], value);
    sample_.event = events_.event_with_id(id);
    if (sample_.event == perfdata::EventTable::kNoEvent)
      ++losses_.unknown_event;
    else if (sample_.period > 0)
      offer(consumer);
  }
}

void Replay::offer(Consumer& consumer) {
  if (options_.wall_clock) {
    const uint64_t nanos = nanos_per_sample_[std::exchange(sample_.event, 0)];
    if (nanos == 0) return;
    if (nanos > 1) sample_.period = nanos;
  }
  if (filters_) {
    const Filter& filter = options_.filter;
    if (!filter.admits_moment(sample_.cpu, sample_.time)) return;
    if (!options_.filter_moments_only &&
        (!filter.admits_thread(sample_.pid, sample_.tid, comm(sample_.thread->comm)) ||
         (filter.selects_functions() && !filter.admits_function(frames_.function_of(leaf(sample_))))))
      return;
  }
  consumer.on_sample(sample_);
}

void Replay::deliver_other(perfdata::Record record, Consumer& consumer) {
  if (!machine_.apply(record)) {
    ++losses_.malformed;
    return;
  }
  if (record.type() == PERF_RECORD_LOST) losses_.lost += perfdata::lost_count(record);
  if (record.type() == PERF_RECORD_LOST_SAMPLES && !(record.misc() & kMiscDroppedByFilter))
    lost_samples_ += perfdata::lost_count(record);
  losses_.throttles += record.type() == PERF_RECORD_THROTTLE;
  sample_.event = events_.event_of(record);
  if (sample_.event == perfdata::EventTable::kNoEvent) return;
  events_.layout(sample_.event).decode_trailer(record, sample_);
  sample_.thread = &machine_.thread(sample_.pid, sample_.tid);
  consumer.on_record(record, sample_);
}

FrameId Replay::leaf(const Sample& sample) { return resolver_->leaf(sample); }

Stack Replay::stack(const Sample& sample) {
  perfdata::StackEnd end{};
  const Stack whole = resolver_->stack(sample, events_.layout(recorded_event_).attr(), end);
  losses_.stack_ends[static_cast<size_t>(end)] += !whole.frames.empty();
  const size_t depth = std::min(whole.frames.size(), options_.max_stack);
  if (options_.wait_reasons && off_cpu_[recorded_event_]) return resolver_->with_wait_reason(sample, depth);
  return {whole.frames.first(depth), whole.addresses.first(depth)};
}

std::string Replay::event_name(uint32_t event) const {
  if (options_.wall_clock) return "wall-clock";
  const std::string& name = metadata_.events[event].name;
  const bool unnamed = name == perfdata::generic_event_name(metadata_.events[event].attr);
  const tracefs::EventFormat* format = unnamed ? tracepoints_.format(event) : nullptr;
  return format ? format->system + ':' + format->name : name;
}

bool Replay::has_stacks(uint32_t event) const {
  const perf_event_attr& attr = metadata_.events[event].attr;
  return (attr.sample_type & PERF_SAMPLE_CALLCHAIN) || carries_stack(attr);
}

bool Replay::inlines_by_default() const {
  return std::any_of(metadata_.events.begin(), metadata_.events.end(),
                     [](auto& event) { return carries_stack(event.attr); });
}

Losses Replay::losses() const {
  Losses losses = losses_;
  // Recorders that read each event's own count of lost samples write it on top of the rings' LOST records.
  const bool repeated = std::any_of(metadata_.events.begin(), metadata_.events.end(),
                                    [](auto& event) { return event.attr.read_format & perfdata::kFormatLost; });
  losses.lost = repeated ? std::max(losses.lost, lost_samples_) : losses.lost + lost_samples_;
  losses.out_of_order = orderer_.late_records();
  return losses;
}

}  // namespace sonde::replay
