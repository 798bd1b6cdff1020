#include "sonde/record/runtime_stage.h"

namespace sonde::record {

void add_runtime_frames(std::string& out, size_t start, runtimes::Edits& edits) {
  const std::span<const perfdata::StackEdit> finished = edits.finish();
  const bool fits = finished.empty() || perfdata::add_stack_edits(out, start, finished);
  if (!fits || edits.is_too_deep()) perfdata::set_stack_end(&out[start], perfdata::StackEnd::kTooDeep);
}

Status RuntimeStage::write(std::string_view records) { return adopt(perfdata::Chunk::copy_of(records)); }

Status RuntimeStage::adopt(const perfdata::Chunk& chunk) {
  tracker_.observe(chunk.records);
  if (!names_) return next_.adopt(chunk);
  round_.push_back(chunk);
  return {};
}

void RuntimeStage::append_named(perfdata::Record record) {
  const size_t start = out_.size();
  out_ += record.bytes();
  const uint32_t event = events_.event_of(record);
  if (record.type() != PERF_RECORD_SAMPLE || event == perfdata::EventTable::kNoEvent) return;
  const perfdata::SampleLayout& layout = events_.layout(event);
  const auto program = tracker_.program_at(layout.task_of(record).first, layout.time_of(record));
  perfdata::Sample sample;
  if (!program || !layout.decode(record, sample)) return;

  addresses_.clear();
  sample.user_frames().append_to(addresses_);
  // From return addresses to the calls before them.
  for (size_t index = 1; index < addresses_.size(); ++index) --addresses_[index];
  if (sample.callchain.empty() && sample.cpu_mode() == PERF_RECORD_MISC_USER) addresses_.push_back(sample.ip);
  runtimes::StackNamer(*program).name({addresses_}, edits_);
  add_runtime_frames(out_, start, edits_);
}

Status RuntimeStage::pass_round_on() {
  tracker_.end_round();
  for (const perfdata::Chunk& chunk : std::exchange(round_, {})) {
    if (tracker_.is_idle()) {
      SONDE_TRY(next_.adopt(chunk));
      continue;
    }
    out_.clear();
    perfdata::for_each_record(chunk.records, [this](perfdata::Record record) { append_named(record); });
    SONDE_TRY(next_.write(out_.insert(0, tracker_.take_functions())));
  }
  return {};
}

Status RuntimeStage::end_round() {
  SONDE_TRY(pass_round_on());
  return next_.end_round();
}

Status RuntimeStage::snapshot() {
  SONDE_TRY(pass_round_on());
  return next_.snapshot();
}

Status RuntimeStage::finish() {
  SONDE_TRY(pass_round_on());
  return next_.finish();
}

}  // namespace sonde::record
