#include "sonde/bpf/stack_joiner.h"

#include <algorithm>

#include "unwinder_shared.h"

namespace sonde::bpf {
namespace {

using perfdata::StackEnd;

StackEnd end_of_walk(uint16_t outcome) {
  if (outcome == kWalkWhole) return StackEnd::kRoot;
  if (outcome == kWalkTooDeep) return StackEnd::kTooDeep;
  return outcome == kWalkNot64Bit ? StackEnd::kNot64Bit : StackEnd::kUnknown;
}

}  // namespace

StackJoiner::StackJoiner(capture::RecordSink& next, const std::vector<perfdata::Event>& events, size_t report_event,
                         LongCopies& long_copies)
    : Stage(next),
      events_(events),
      report_event_(report_event),
      first_id_(events.front().ids.front()),
      long_copies_(long_copies),
      ring_(&rings_[0]) {}

StackJoiner::Waiting::Report* StackJoiner::report_for(int32_t tid) {
  for (size_t age = 1; age <= Waiting::kMost; ++age) {
    Waiting::Report& report = ring_->reports[(ring_->next - age) % Waiting::kMost];
    if (report.tid == tid && !report.bytes.empty()) return &report;
  }
  return nullptr;
}

// False, with nothing written, for a report that is not whole.
bool StackJoiner::join(perfdata::Record record, const perfdata::Sample& sample, std::string_view report) {
  ByteReader reader(report);
  const std::string_view header_bytes = reader.bytes(sizeof(ReportHeader));
  if (!reader.ok()) return false;
  const auto header = load<ReportHeader>(header_bytes.data());
  const bool is_copied = header.outcome == kWalkCopied;
  const perfdata::Words frames{reader.array(header.frame_count, sizeof(uint64_t))};
  const std::string_view copy_bytes = reader.bytes(is_copied ? sizeof(CopyHeader) : 0);
  std::string_view stack = reader.bytes(header.stack_size);
  const std::string_view python = reader.array(header.python_frames, sizeof(PythonFrame));
  if (!reader.ok() || header.python_frames > kMostPythonFrames) return false;
  if (!python.empty())
    events_.layout(0).append_record(out_, kRecordRuntimeFrames, 0, python,
                                    {.pid = sample.pid, .tid = sample.tid, .time = sample.time, .id = first_id_});

  chain_.clear();
  if (frames.empty()) {
    sample.callchain.append_to(chain_);
  } else {
    sample.callchain.first(sample.callchain.find(PERF_CONTEXT_USER)).append_to(chain_);
    chain_.push_back(PERF_CONTEXT_USER);
    frames.append_to(chain_);
  }
  if (!is_copied) {
    if (!frames.empty()) ++counts_.in_kernel;
    perfdata::append_with_chain(out_, record, sample, chain_, end_of_walk(header.outcome), perfdata::UserState());
    return true;
  }

  ++counts_.copied;
  const auto copy = load<CopyHeader>(copy_bytes.data());
  const MissedRule& missed = copy.missed;
  StackEnd end = StackEnd::kUnknown;
  if (missed.file.key) {
    ++counts_.wanted_rules;
    end = StackEnd::kNoRule;
    const WantedRule wanted{sample.pid,      sample.tid,    missed.address,   missed.after_call != 0,
                            missed.file.key, missed.offset, missed.file.size, missed.file.modified_at};
    events_.layout(0).append_record(out_, kRecordWantedRule, 0, bytes_of(wanted),
                                    {.time = sample.time, .id = first_id_});
  }
  if (copy.page_count > 0) {
    LongCopy pages = ring_->pages.read(copy.registers[kCopiedStackPointer], copy.first_slot, copy.page_count);
    long_copy_.clear();
    // Where it cannot wait, the sample takes as much of it as a record holds.
    if (!long_copies_.put(sample, pages)) pages.write_to(long_copy_);
    stack = long_copy_;
  }
  if (!frames.empty()) end = StackEnd::kWindow;
  perfdata::append_with_chain(out_, record, sample, chain_, end,
                              perfdata::UserState{{bytes_of(copy.registers)}, stack});
  return true;
}

// With the sampled address for its only register, the recorder's unwinder checks the chain of frame pointers.
void StackJoiner::pass_unreported(perfdata::Record record, const perfdata::Sample& sample) {
  std::array<uint64_t, kCopiedRegisters> registers{};
  perfdata::UserState state;
  if (const size_t first = sample.callchain.find(PERF_CONTEXT_USER) + 1; first < sample.callchain.size()) {
    ++counts_.unreported;
    registers[kCopiedPc] = sample.callchain[first];
    state.registers = perfdata::Words::of(registers);
  }
  chain_.clear();
  sample.callchain.append_to(chain_);
  perfdata::append_with_chain(out_, record, sample, chain_, StackEnd::kUnknown, state);
}

void StackJoiner::take_report(const perfdata::Sample& sample) {
  if (sample.raw.starts_with(bytes_of(decltype(PageHeader::outcome){kNoWalkButPage})))
    return ring_->pages.keep(sample.raw);
  if (sample.raw.starts_with(bytes_of(decltype(PythonCode::outcome){kNoWalkButPythonCode})))
    return events_.layout(0).append_record(out_, kRecordRuntimeCode, 0, sample.raw.substr(0, sizeof(PythonCode)),
                                           {.time = sample.time, .id = first_id_});
  Waiting::Report& report = ring_->reports[ring_->next % Waiting::kMost];
  ++ring_->next;
  report.tid = sample.tid;
  report.bytes = sample.raw;
}

void StackJoiner::take_sample(perfdata::Record record) {
  const uint32_t event = events_.event_of(record);
  perfdata::Sample sample;
  const bool is_known = event != perfdata::EventTable::kNoEvent && events_.layout(event).decode(record, sample);
  if (is_known && event == report_event_) return take_report(sample);
  if (!is_known || sample.callchain_field.empty()) {
    out_ += record.bytes();
    return;
  }
  latest_time_ = std::max(latest_time_, sample.time);
  Waiting::Report* report = report_for(sample.tid);
  if (!report || !join(record, sample, report->bytes)) pass_unreported(record, sample);
  if (report) report->bytes.clear();
}

Status StackJoiner::write(std::string_view records) {
  out_.clear();
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_SAMPLE) return take_sample(record);
    if (record.type() == PERF_RECORD_LOST) {
      // Their samples may be among the lost, and the next sample's own report too.
      for (Waiting::Report& report : ring_->reports) report.bytes.clear();
      if (perfdata::lost_count(record) == 0) return;  // only reports were
    }
    out_ += record.bytes();
  });
  return out_.empty() ? Status() : next_.write(out_);
}

Status StackJoiner::tell_of_unreported() {
  if (counts_.unreported == unreported_told_) return {};
  out_.clear();
  perfdata::append_loss(out_, events_.layout(0), perfdata::LossKind::kShedStackCopies,
                        counts_.unreported - unreported_told_, {.time = latest_time_, .id = first_id_});
  unreported_told_ = counts_.unreported;
  return next_.write(out_);
}

Status StackJoiner::end_round() {
  SONDE_TRY(tell_of_unreported());
  return next_.end_round();
}

Status StackJoiner::finish() {
  SONDE_TRY(tell_of_unreported());
  return next_.finish();
}

}  // namespace sonde::bpf
