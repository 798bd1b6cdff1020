#include "sonde/replay/live_unwinder.h"

#include "sonde/replay/sample_unwinder.h"

namespace sonde::replay {

LiveUnwinder::LiveUnwinder(std::vector<perfdata::Event> events)
    : metadata_{std::move(events)},
      events_(metadata_.events),
      orderer_(events_, 0),
      machine_(metadata_, {}),
      unwinder_(std::make_unique<SampleUnwinder>(unwind::host_arch())) {}

LiveUnwinder::~LiveUnwinder() = default;

perf_event_attr LiveUnwinder::stored_attr(perf_event_attr opened) {
  if (!carries_stack(opened)) return opened;
  opened.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
  opened.sample_type |= PERF_SAMPLE_CALLCHAIN;
  opened.sample_regs_user = opened.sample_stack_user = 0;
  opened.exclude_callchain_user = 0;
  return opened;
}

void LiveUnwinder::add_id(size_t event, uint64_t id) {
  metadata_.events[event].ids.push_back(id);
  events_.update(metadata_.events);
}

void LiveUnwinder::feed(const perfdata::Chunk& chunk) {
  orderer_.push(chunk);
  drain();
}

void LiveUnwinder::finish() {
  orderer_.finish();
  drain();
}

void LiveUnwinder::drain() {
  while (const auto record = orderer_.pop()) {
    machine_.apply(*record);  // a malformed record is written as it is, and its reader counts it
    if (record->type() != PERF_RECORD_SAMPLE || !rewrite(*record)) output_ += record->bytes();
  }
}

bool LiveUnwinder::rewrite(perfdata::Record record) {
  const uint32_t event = events_.event_of(record);
  if (event == perfdata::EventTable::kNoEvent) return false;
  const perfdata::SampleLayout& layout = events_.layout(event);
  perfdata::Sample sample;
  if (!carries_stack(layout.attr()) || !layout.decode(record, sample)) return false;
  perfdata::StackEnd end =
      unwinder_->unwind(sample, layout.attr(), *machine_.thread(sample.pid, sample.tid).space, chain_);

  const std::string_view before(record.body().begin(), sample.callchain_field.begin());
  const std::string_view between(sample.callchain_field.end(), sample.user_state_fields.begin());
  const std::string_view after(sample.user_state_fields.end(), record.body().end());
  const size_t other_size = sizeof(perf_event_header) + before.size() + 8 + between.size() + after.size();
  if (const size_t room = (UINT16_MAX - other_size) / 8; chain_.size() > room) {
    chain_.resize(room);
    end = perfdata::StackEnd::kDepthLimit;
  }
  ++stack_ends_[static_cast<size_t>(end)];
  const auto misc = static_cast<uint16_t>(record.misc() | static_cast<unsigned>(end) << perfdata::kStackEndShift);
  append_bytes(output_,
               perf_event_header{PERF_RECORD_SAMPLE, misc, static_cast<uint16_t>(other_size + chain_.size() * 8)});
  output_ += before;
  append_bytes(output_, uint64_t{chain_.size()});
  output_.append(reinterpret_cast<const char*>(chain_.data()), chain_.size() * 8).append(between).append(after);
  return true;
}

}  // namespace sonde::replay
