#include "sonde/capture/sampler.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "sonde/base/text.h"
#include "sonde/capture/limits.h"
#include "sonde/perfdata/records.h"

namespace sonde::capture {

// The ring belongs to an idle event on our own thread. It thus outlives any target, and its size is known before
// the stack window has to be chosen.
Result<Sampler::Ring> Sampler::make_ring(const Kernel& kernel, int cpu, uint64_t bytes, std::optional<int> clock) {
  Event owner = software_event("dummy", PERF_COUNT_SW_DUMMY);
  owner.attr.disabled = true;
  owner.attr.exclude_kernel = true;
  owner.attr.exclude_hv = true;
  owner.attr.watermark = true;
  owner.attr.wakeup_watermark = bytes / 4;
  owner.attr.use_clockid = clock.has_value();
  owner.attr.clockid = clock.value_or(0);
  UniqueFd fd = kernel.open_event(owner.attr, {.cpu = cpu});
  if (!fd && errno == EMFILE && raise_soft_limit(RLIMIT_NOFILE)) fd = kernel.open_event(owner.attr, {.cpu = cpu});
  if (!fd && errno == EINVAL && clock)
    return usage_error("the kernel cannot stamp events with clock {}", *clock).with_hint("try -k monotonic");
  if (!fd) return explain_refusal(errno, owner, Target{.child = 0}, kernel);
  Mapping memory = SONDE_TRY(Mapping::create(fd.get(), page_size() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED));
  const RingReader reader(*reinterpret_cast<perf_event_mmap_page*>(memory.data()),
                          {memory.data() + page_size(), bytes});
  return Ring{std::move(fd), std::move(memory), reader};
}

// All rings are of one size, which is halved until they can all be locked.
Result<Sampler::Rings> Sampler::make_rings(const Kernel& kernel, const std::vector<int>& cpus, uint64_t most_bytes,
                                           std::optional<int> clock) {
  Rings rings{{}, most_bytes};
  while (rings.by_cpu.size() < cpus.size()) {
    const int cpu = cpus[rings.by_cpu.size()];
    auto ring = make_ring(kernel, cpu, rings.bytes, clock);
    if (ring) {
      rings.by_cpu.emplace(cpu, ring.take());
      continue;
    }
    // A refusal to open the event comes with a hint, and a refusal to map it does not.
    const bool lacks_memory = ring.error().hint.empty() && (ring.error().code == EPERM || ring.error().code == ENOMEM);
    if (!lacks_memory) return ring.take_error();
    if (ring.error().code == EPERM && raise_soft_limit(RLIMIT_MEMLOCK)) continue;
    if (rings.bytes <= page_size())
      return fail("cannot lock memory for even the smallest ring buffer")
          .with_hint("stop this user's other recordings, or raise 'ulimit -l' or kernel.perf_event_mlock_kb");
    rings.bytes /= 2;
    rings.by_cpu.clear();
  }
  return rings;
}

Result<Sampler> Sampler::open(std::vector<Event> events, const Target& target, SamplingOptions options,
                              const Kernel& kernel) {
  const std::vector<int> cpus = SONDE_TRY(target.system_wide() ? kernel.online_cpus() : kernel.present_cpus());
  std::map<int, uint64_t> generations;
  if (target.system_wide() || std::ranges::any_of(events, &Event::per_cpu_only))
    generations = SONDE_TRY(kernel.cpu_generations());
  const uint64_t preferred = std::max(preferred_ring_bytes(options, cpus.size()), page_size());
  Rings rings = SONDE_TRY(make_rings(kernel, cpus, preferred, options.clock));
  const uint64_t bytes = rings.bytes;

  if (options.copies_stacks()) {
    if (options.stack_bytes == 0)
      options.stack_bytes = options.floods ? stack_window_in_flood(bytes) : stack_window(bytes);
    if (options.stack_bytes >= bytes)
      return fail("a stack copy of {} does not fit in a ring of {}", format_size(options.stack_bytes),
                  format_size(bytes))
          .with_hint("give --call-graph a smaller size, or raise -m and 'ulimit -l'");
  }
  if (options.call_graph == CallGraph::kReported) options.stack_bytes = reported_window(bytes, options.stack_bytes);
  configure_sampling(events, target, options);
  Sampler sampler(
      SONDE_TRY(EventSet::open(std::move(events), target, EventSet::Purpose::kSample, !options.delayed, kernel)));
  sampler.options_ = options;
  sampler.ring_bytes_ = bytes;
  sampler.rings_ = std::move(rings.by_cpu);
  sampler.cpu_generations_ = std::move(generations);
  for (const Counter& counter : sampler.set_.counters()) SONDE_TRY(sampler.connect(counter));
  const std::vector<Counter>& counters = sampler.set_.counters();
  if (std::all_of(counters.begin(), counters.end(), [&](const Counter& c) { return sampler.events()[c.event].hidden; }))
    return fail("none of the chosen CPUs has '{}'", sampler.events()[0].name).with_hint("drop or widen -C");
  sampler.share_ids();
  return sampler;
}

// In pipe mode an event's ids must fit in one record, so the counters of thousands of threads go by a single id.
void Sampler::share_ids() {
  constexpr size_t kMostIds = 2500;  // the first event also lists those of up to two hidden ones
  for (size_t event = 0; event < events().size(); ++event) {
    const std::vector<uint64_t> all = ids(event);
    if (all.size() <= kMostIds) continue;
    for (const uint64_t id : std::span(all).subspan(1)) known_ids_[id] = all.front();
    for (auto& entry : rings_) entry.second.has_unlisted_ids = records_have_ids();
  }
}

Status Sampler::connect(const Counter& counter) {
  if (!rings_.contains(counter.cpu))
    rings_.emplace(counter.cpu, SONDE_TRY(make_ring(set_.kernel(), counter.cpu, ring_bytes_, options_.clock)));
  Ring& ring = rings_.at(counter.cpu);
  if (events()[counter.event].carries_stacks) {
    ring.stack_counter = &counter - set_.counters().data();
    ring.lost_stacks_seen = 0;
  }
  if (set_.kernel().control_event(counter.fd.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.owner.get())) return {};
  return system_error(errno, "cannot connect '{}' to the ring of CPU {}", events()[counter.event].name, counter.cpu);
}

std::vector<uint64_t> Sampler::ids(size_t event) const {
  std::vector<uint64_t> ids;
  for (const Counter& counter : set_.counters())
    if (counter.event == event && !known_ids_.contains(counter.id)) ids.push_back(counter.id);
  return ids;
}

Status Sampler::enable() {
  enabled_ = true;
  return set_.enable();
}

Status Sampler::set_running(bool is_on, std::string_view name) {
  if (name.empty()) enabled_ = is_on;
  return set_.set_running(is_on, name);
}

std::vector<int> Sampler::descriptors() const {
  std::vector<int> fds;
  fds.reserve(rings_.size());
  for (const auto& [cpu, ring] : rings_) fds.push_back(ring.owner.get());
  return fds;
}

void Sampler::tally(std::string_view records) {
  perfdata::Record last{records.data()};
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    const bool is_ring_loss = record.type() == PERF_RECORD_LOST;
    if (is_ring_loss) ring_losses_reported_ += perfdata::lost_count(record);
    if (is_ring_loss || record.type() == PERF_RECORD_LOST_SAMPLES) losses_.records += perfdata::lost_count(record);
    if (record.type() == PERF_RECORD_THROTTLE) ++losses_.throttles;
    last = record;
  });
  latest_time_ = std::max(latest_time_, layout_.time_of(last));
}

std::string Sampler::with_known_ids(std::string_view records) const {
  std::string copy(records);
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    const auto known = known_ids_.find(layout_.origin(record).id);
    if (known != known_ids_.end()) layout_.set_id(&copy[record.data - records.data()], known->second);
  });
  return copy;
}

// A ring counts its losses of all sorts together, and a lost stack is no lost sample. This corrects the tally too.
Result<std::string> Sampler::without_lost_stacks(Ring& ring, std::string_view records) {
  const uint64_t lost_stacks = SONDE_TRY(set_.read(set_.counters()[*ring.stack_counter])).lost;
  std::string copy;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() != PERF_RECORD_LOST) {
      copy += record.bytes();
      return;
    }
    const uint64_t count = perfdata::lost_count(record);
    const uint64_t stacks = std::min(count, lost_stacks - ring.lost_stacks_seen);
    ring.lost_stacks_seen += stacks;
    ring_losses_reported_ -= stacks;
    losses_.records -= stacks;
    perfdata::append_loss(copy, layout_, perfdata::LossKind::kKernel, count - stacks, layout_.origin(record));
  });
  return copy;
}

Status Sampler::pass_on(Ring& ring, std::string_view records, RecordSink& sink) {
  const uint64_t lost_before = ring_losses_reported_;
  tally(records);
  std::string corrected;
  if (ring.stack_counter && ring_losses_reported_ != lost_before) {
    corrected = SONDE_TRY(without_lost_stacks(ring, records));
    records = corrected;
  }
  return ring.has_unlisted_ids ? sink.write(with_known_ids(records)) : sink.write(records);
}

Status Sampler::drain(RecordSink& sink) {
  const uint64_t lost_before = losses_.records;
  for (auto& entry : rings_) {
    Ring& ring = entry.second;
    sink.begin_ring(entry.first);
    SONDE_TRY(ring.reader.drain([&](std::string_view records) { return pass_on(ring, records, sink); }));
  }
  return losses_.records == lost_before ? Status() : classify_losses(sink);
}

void Sampler::append_loss(std::string& out, perfdata::LossKind kind, uint64_t count) const {
  perfdata::append_loss(out, layout_, kind, count, {.time = latest_time_, .id = set_.counters().front().id});
}

// A ring counts its losses of all sorts together, but from Linux 6.0 each event also counts its own.
Status Sampler::classify_losses(RecordSink& sink) {
  const Event& tracker = events().back();
  if (!tracker.tracking || !(tracker.attr.read_format & perfdata::kFormatLost)) return {};
  const uint64_t not_samples = SONDE_TRY(set_.read_lost()).by_tracking;
  std::string record;
  append_loss(record, perfdata::LossKind::kNotSamples, not_samples - losses_.not_samples.value_or(0));
  losses_.not_samples = not_samples;
  return sink.write(record);
}

Result<std::vector<int>> Sampler::follow_hotplug() {
  std::vector<int> resumed;
  if (cpu_generations_.empty()) return resumed;
  for (const auto& [cpu, now] : SONDE_TRY(set_.kernel().cpu_generations())) {
    uint64_t& generation = cpu_generations_[cpu];
    if (now == 0 || now == generation) continue;
    const size_t before = set_.counters().size();
    SONDE_TRY(resume_on(cpu));
    if (set_.counters().size() == before) continue;  // it has gone again, or is not observed
    generation = now;
    resumed.push_back(cpu);
  }
  return resumed;
}

Status Sampler::resume_on(int cpu) {
  const size_t before = set_.counters().size();
  SONDE_TRY(set_.add_cpu(cpu));
  for (const Counter& counter : std::span(set_.counters()).subspan(before)) {
    SONDE_TRY(connect(counter));
    const uint64_t known = ids(counter.event).front();
    if (known != counter.id) known_ids_[counter.id] = known;
    rings_.at(cpu).has_unlisted_ids = records_have_ids();
    if (enabled_ || events()[counter.event].tracking) SONDE_TRY(set_.enable(counter));
  }
  return {};
}

Status Sampler::stop(RecordSink& sink) {
  SONDE_TRY(set_.disable());
  SONDE_TRY(drain(sink));
  const uint64_t lost = SONDE_TRY(set_.read_lost()).all;
  const uint64_t unreported = lost - std::min(lost, ring_losses_reported_);
  const auto has_been_full = [](const auto& entry) { return entry.second.reader.has_been_full(); };
  const bool lacked_room = ring_losses_reported_ > 0 || std::any_of(rings_.begin(), rings_.end(), has_been_full);
  if (unreported == 0 || lacked_room) return add_loss(sink, unreported);
  losses_.skipped = unreported;
  std::string record;
  append_loss(record, perfdata::LossKind::kSkipped, unreported);
  return sink.write(record);
}

Status Sampler::add_records(RecordSink& sink, std::string_view records) {
  if (records.empty()) return {};
  tally(records);
  return sink.write(records);
}

Status Sampler::add_loss(RecordSink& sink, uint64_t count) {
  if (count == 0) return {};
  losses_.records += count;
  std::string record;
  append_loss(record, perfdata::LossKind::kKernel, count);
  SONDE_TRY(sink.write(record));
  return classify_losses(sink);
}

}  // namespace sonde::capture
