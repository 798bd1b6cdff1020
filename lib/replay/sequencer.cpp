#include "sonde/replay/sequencer.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/perfdata/registers.h"
#include "sonde/replay/sample_unwinder.h"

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

// Only one kind of CPU event may count, or time would count twice. Hybrid CPUs have one of a kind per core type, which
// the upper half of `config` names.
void put_on_wall_clock(const std::vector<perfdata::Event>& events, std::vector<EventFacts>& facts) {
  const perf_event_attr* chosen = nullptr;
  for (size_t index = 0; index < events.size(); ++index) {
    const perf_event_attr& attr = events[index].attr;
    if (!chosen && cpu_nanos_per_sample(attr)) chosen = &attr;
    if (is_off_cpu(events[index]))
      facts[index].nanos_per_sample = 1;
    else if (chosen && attr.type == chosen->type && static_cast<uint32_t>(attr.config ^ chosen->config) == 0)
      facts[index].nanos_per_sample = cpu_nanos_per_sample(attr);
  }
}

bool announces_jitdump(perfdata::Record record) {
  if (record.type() != PERF_RECORD_MMAP && record.type() != PERF_RECORD_MMAP2) return false;
  const std::optional<perfdata::MapRecord> map = perfdata::decode_map(record);
  return map && symbols::is_jitdump_path(symbols::without_deleted_mark(map->path));
}

uint64_t slack_for(const perfdata::Metadata& metadata, const ReplayOptions& options) {
  // The files of `perf record --threads` each cover the whole time.
  if (metadata.other_features.contains(perfdata::kFeatureDirectory)) return UINT64_MAX;
  return options.live || options.streamed ? 0 : kOrderingSlack;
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

void Batch::clear() {
  items.clear();
  readings.clear();
  tasks.clear();
  owners.clear();
  bytes = 0;
}

Sequencer::Sequencer(const perfdata::Metadata& metadata, const ReplayOptions& options)
    : metadata_(metadata),
      options_(options),
      events_(metadata.events),
      orderer_(events_, slack_for(metadata, options)),
      machine_(metadata, options.search),
      tracepoints_(metadata) {}

void Sequencer::refresh_events() {
  events_.update(metadata_.events);
  setting_ = nullptr;
}

Setting Sequencer::describe() {
  symbols::ObjectStore& objects = machine_.objects();
  Setting setting{.unknown = objects.unknown().shared_from_this(),
                  .sleeping = objects.kernel_program("[sleeping]", 0, 1)->shared_from_this(),
                  .waiting_for_cpu = objects.kernel_program("[waiting for a CPU]", 0, 1)->shared_from_this(),
                  .runtime_functions = runtime_functions_,
                  .cgroups = cgroups_,
                  .register_names = perfdata::register_names(metadata_.arch),
                  .jit_revision = jit_revision_};
  for (uint32_t index = 0; index < metadata_.events.size(); ++index) {
    const perfdata::Event& event = metadata_.events[index];
    EventFacts facts{perfdata::SampleLayout(event.attr), event.name};
    facts.has_stacks = (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) || carries_stack(event.attr);
    facts.off_cpu = is_off_cpu(event) && metadata_.written_by_sonde();
    facts.format = tracepoints_.find(index);
    if (options_.wall_clock)
      facts.name = "wall-clock";
    else if (facts.format && event.name == perfdata::generic_event_name(event.attr))
      facts.name = facts.format->system + ':' + facts.format->name;
    setting.events.push_back(std::move(facts));
  }
  put_on_wall_clock(metadata_.events, setting.events);
  setting.kernel_strings = tracepoints_.kernel_strings();
  return setting;
}

const std::shared_ptr<const Setting>& Sequencer::setting() {
  if (!setting_) setting_ = std::make_shared<const Setting>(describe());
  return setting_;
}

void Sequencer::push(const perfdata::Chunk& chunk) {
  orderer_.push(chunk);
  needs_tidying_ = options_.live;
}

inline uint32_t Sequencer::task_of(int32_t pid, int32_t tid, Batch& batch) {
  RecentTask& recent = recent_tasks_[static_cast<uint32_t>(tid) % kRecentTasks];
  if (recent.epoch == epoch_ && recent.tid == tid && recent.pid == pid) return recent.index;
  const Thread& thread = machine_.thread(pid, tid);
  recent = {epoch_, pid, tid, static_cast<uint32_t>(batch.tasks.size())};
  batch.tasks.push_back({thread.pid, thread.tid, thread.comm, thread.named, machine_.comm(thread.comm), *thread.space,
                         machine_.kernel()});
  return recent.index;
}

void Sequencer::tidy() {
  if (!needs_tidying_) return;
  needs_tidying_ = false;
  machine_.forget_unused();
  cgroups_->forget_unused();
  if (machine_.objects().refresh_growing()) note_jit_growth();
}

void Sequencer::note_jit_growth() {
  ++jit_revision_;
  setting_ = std::make_shared<const Setting>(describe());
}

void Sequencer::add_announcement(Batch& batch) {
  batch.bytes += announcement_->size();
  add_other({announcement_->data()}, batch);
  batch.owners.push_back(std::move(announcement_));
  announcement_ = nullptr;
  note_jit_growth();
}

bool Sequencer::fill(Batch& batch, uint64_t size) {
  if (paused_) return false;
  ++epoch_;
  if (announcement_) add_announcement(batch);
  batch.setting = setting();
  while (batch.bytes < size) {
    const std::optional<perfdata::Record> record = orderer_.pop(&batch.owners);
    if (!record) return false;
    if (record->type() == PERF_RECORD_SAMPLE) {
      add_sample(*record, batch);
    } else if (announces_jitdump(*record)) {
      announcement_ = std::make_shared<const std::string>(record->bytes());
      paused_ = true;
      return false;
    } else {
      add_other(*record, batch);
    }
    batch.bytes += record->size();
  }
  return true;
}

bool Sequencer::passes_switches(uint32_t event) {
  const std::string& name = setting()->events[event].name;
  if (name != (is_switched_on_ ? options_.switch_off : options_.switch_on)) return is_switched_on_;
  is_switched_on_ = !is_switched_on_;
  return options_.shows_switches;
}

void Sequencer::add_sample(perfdata::Record record, Batch& batch) {
  const uint32_t event = events_.event_of(record);
  if (event == perfdata::EventTable::kNoEvent) {
    ++losses_.unknown_event;
    return;
  }
  const perfdata::SampleLayout& layout = events_.layout(event);
  const bool has_switches = !options_.switch_on.empty() || !options_.switch_off.empty();
  if (has_switches && !passes_switches(event)) return;
  const auto [pid, tid] = layout.task_of(record);
  batch.items.push_back({record, task_of(pid, tid, batch), event});
  if (layout.attr().sample_type & PERF_SAMPLE_READ) add_readings(batch);
}

// How far a counter has moved depends on the sample before, so it is worked out here.
void Sequencer::add_readings(Batch& batch) {
  const auto index = static_cast<uint32_t>(batch.items.size() - 1);
  const perfdata::SampleLayout& layout = events_.layout(batch.items[index].event);
  perfdata::Sample sample;
  if (!layout.decode(batch.items[index].record, sample)) return;  // its reader counts it
  const std::vector<perfdata::CounterValue> counters = layout.counters(sample);
  const size_t earlier_readings = batch.readings.size();
  for (const auto& [id, value] : counters) {
    uint64_t& last = last_counts_[{id, layout.attr().inherit ? sample.tid : -1}];
    const Batch::Reading reading{index, events_.event_with_id(id), value - last};
    last = value;
    if (reading.event == perfdata::EventTable::kNoEvent)
      ++losses_.unknown_event;
    else if (reading.period > 0)
      batch.readings.push_back(reading);
  }
  if (!counters.empty() && batch.readings.size() == earlier_readings) batch.items.pop_back();
}

void Sequencer::add_loss(perfdata::Record record, const perfdata::Loss& loss) {
  losses_.shed.add(record);
  if (loss.kind == perfdata::LossKind::kSkipped) losses_.skipped += loss.count;
  if (loss.kind == perfdata::LossKind::kNotSamples) lost_other_records_ = lost_other_records_.value_or(0) + loss.count;
  if (loss.kind != perfdata::LossKind::kKernel) return;
  if (record.type() == PERF_RECORD_LOST)
    ring_losses_ += loss.count;
  else if (!(record.misc() & kMiscDroppedByFilter))
    lost_samples_ += loss.count;
}

void Sequencer::add_other(perfdata::Record record, Batch& batch) {
  const uint32_t type = record.type();
  if (const auto function = perfdata::decode_runtime_function(record))
    return runtime_functions_->define(*function, machine_.objects());
  if (Machine::follows(type)) ++epoch_;
  if (!machine_.apply(record)) {
    ++losses_.malformed;
    return;
  }
  if (const std::optional<perfdata::Loss> loss = perfdata::decode_loss(record)) add_loss(record, *loss);
  if (type == PERF_RECORD_THROTTLE) ++losses_.throttles;

  const uint32_t event = events_.event_of(record);
  if (event == perfdata::EventTable::kNoEvent) return;
  if (const auto cgroup = type == PERF_RECORD_CGROUP ? perfdata::decode_cgroup(record) : std::nullopt)
    cgroups_->add(cgroup->id, cgroup->path);
  if (const auto read =
          type == PERF_RECORD_READ ? perfdata::decode_read(record, events_.layout(event).attr()) : std::nullopt)
    thread_counts_[{read->pid, read->tid}][event] += read->value;
  perfdata::Sample when;
  events_.layout(event).decode_trailer(record, when);
  // A name that the recorder made up has no thread of its own at the end.
  if (const auto comm = type == PERF_RECORD_COMM ? perfdata::decode_comm(record) : std::nullopt) {
    when.pid = comm->pid;
    when.tid = comm->tid;
  }
  batch.items.push_back({record, task_of(when.pid, when.tid, batch), event});
}

Losses Sequencer::losses() const {
  Losses losses = losses_;
  // Recorders that read each event's own count of lost samples write it on top of the rings' LOST records.
  const bool repeated = std::any_of(metadata_.events.begin(), metadata_.events.end(),
                                    [](auto& event) { return event.attr.read_format & perfdata::kFormatLost; });
  losses.lost_task_records = std::min(lost_other_records_.value_or(0), ring_losses_);
  losses.lost = repeated ? std::max(ring_losses_, lost_samples_) : ring_losses_ + lost_samples_;
  losses.lost = losses.lost - losses.lost_task_records + losses.shed.samples;
  losses.lost_may_be_other_records = ring_losses_ > 0 && !lost_other_records_;
  losses.out_of_order = orderer_.late_records();
  losses.formatless_event = tracepoints_.formatless_event();
  return losses;
}

}  // namespace sonde::replay
