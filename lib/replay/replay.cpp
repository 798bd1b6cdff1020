#include "sonde/replay/replay.h"

#include <algorithm>

#include "sonde/base/prefetch.h"

namespace sonde::replay {
namespace {

constexpr uint64_t kBatchBytesOnOneThread = uint64_t{128} << 10;

// Within one recording, what is counted by event adds up too.
void add_readers_losses(const Losses& more, Losses& sum) {
  sum += more;
  sum.stack_weights.resize(std::max(sum.stack_weights.size(), more.stack_weights.size()));
  for (size_t event = 0; event < more.stack_weights.size(); ++event)
    for (size_t end = 0; end < sum.stack_ends.size(); ++end)
      sum.stack_weights[event][end] += more.stack_weights[event][end];
  if (!sum.formatless_event) sum.formatless_event = more.formatless_event;
}

}  // namespace

Replay::Replay(const perfdata::Metadata& metadata, ReplayOptions options)
    : metadata_(metadata),
      reader_facts_{.version = metadata.version, .arch = metadata.arch},
      options_(std::move(options)),
      sequencer_(metadata, options_),
      readers_(1),
      frames_(options_.search.demangle) {}

BatchReader& Replay::reader(unsigned worker) {
  std::unique_ptr<BatchReader>& reader = readers_[worker];
  if (!reader) reader = std::make_unique<BatchReader>(reader_facts_, options_);
  return *reader;
}

bool Replay::fill(Batch& batch, uint64_t size, const Supply& supply) {
  batch.clear();
  while (!sequencer_.fill(batch, size))
    if (sequencer_.paused() || !supply.more || !supply.more(batch.bytes == 0)) break;
  if (supply.on_batch) supply.on_batch(batch.bytes);
  return batch.bytes > 0;
}

void Replay::deliver(Consumer& consumer, const Supply& supply) {
  sequencer_.tidy();
  Batch batch;
  while (consumer.wants_more()) {
    sequencer_.resume();
    if (!fill(batch, kBatchBytesOnOneThread, supply)) {
      if (sequencer_.paused()) continue;
      return;
    }
    reader().read(
        batch,
        [&](const Sample& sample) {
          ++samples_consumed_;
          consumer.on_sample(sample);
        },
        [&](perfdata::Record record, const Sample& when) { consumer.on_record(record, when); });
    add_readers_losses(reader().take_losses(), readers_losses_);
    consumer.on_pause();
  }
}

void Replay::deliver(BatchConsumer& consumer, const Supply& supply) {
  struct Job {
    Batch batch;
    Losses losses;
    std::string_view upcoming;
  };
  sequencer_.tidy();
  const PipelineSize size = consumer.size();
  const uint64_t batch_bytes = consumer.batch_bytes();
  std::vector<Job> jobs(size.slots);
  readers_.resize(std::max<size_t>(readers_.size(), size.workers));
  const auto fill_job = [&](unsigned slot) {
    const bool filled = fill(jobs[slot].batch, batch_bytes, supply);
    if (supply.upcoming && size.workers > 1) jobs[slot].upcoming = supply.upcoming();
    return filled;
  };
  const auto work = [&](unsigned slot, unsigned worker) {
    fetch_memory(jobs[slot].upcoming);
    consumer.work(jobs[slot].batch, reader(worker), slot, worker);
    jobs[slot].losses = reader(worker).take_losses();
  };
  bool wants_more = true;
  const auto commit = [&](unsigned slot) {
    add_readers_losses(jobs[slot].losses, readers_losses_);
    wants_more = consumer.commit(jobs[slot].batch, slot);
    return wants_more;
  };
  do {
    sequencer_.resume();
    run_pipeline(size, {fill_job, work, commit});
  } while (wants_more && sequencer_.paused());
}

FrameId Replay::frame_at(const Place& place) {
  const FrameId id = frame_ids_.find_or_add(place.key, frames_.size());
  return id < frames_.size() ? id : frames_.add(place);
}

Stack Replay::stack(const Sample& sample) {
  stack_.clear();
  for (const Place& place : reader().stack(sample)) stack_.push_back(frame_at(place));
  return {stack_, reader().stack_addresses()};
}

bool Replay::inlines_by_default() const {
  return std::any_of(metadata_.events.begin(), metadata_.events.end(),
                     [](auto& event) { return carries_stack(event.attr); });
}

Losses Replay::losses() const {
  Losses losses = sequencer_.losses();
  add_readers_losses(readers_losses_, losses);
  return losses;
}

}  // namespace sonde::replay
