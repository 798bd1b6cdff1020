#include "sonde/capture/off_cpu.h"

#include "sonde/base/text.h"

namespace sonde::capture {

OffCpuStage::OffCpuStage(RecordSink& next, const Setup& setup)
    : Stage(next),
      setup_(setup),
      switch_ids_(setup.switch_ids.begin(), setup.switch_ids.end()),
      wakeup_ids_(setup.wakeup_ids.begin(), setup.wakeup_ids.end()) {}

void OffCpuStage::account(Absence& absence, uint64_t until) {
  if (until <= absence.since) return;
  std::string& sample = absence.sample;
  constexpr uint16_t kWaitsForCpu = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
  const uint16_t misc =
      (perfdata::Record{sample.data()}.misc() & ~kWaitsForCpu) | (absence.runnable ? kWaitsForCpu : 0);
  sample.replace(offsetof(perf_event_header, misc), sizeof misc, bytes_of(misc));
  sample.replace(setup_.layout.period_offset(), 8, bytes_of(until - absence.since));
  setup_.layout.set_time(sample, until);
  out_ += sample;
  absence.since = until;
}

// These two return whether the record has served its purpose, and is to be dropped.
bool OffCpuStage::take_sample(perfdata::Record record) {
  const Origin origin = setup_.layout.origin(record.bytes());
  if (switch_ids_.contains(origin.id)) {
    const bool is_made_up = load<uint64_t>(record.data + setup_.layout.period_offset()) == 0;
    if (origin.tid > 0 && !exited_.contains(origin.tid) && !(is_made_up && absent_.contains(origin.tid)))
      absent_[origin.tid] = {std::string(record.bytes()), origin.time};
    return true;
  }
  if (wakeup_ids_.contains(origin.id)) {
    ByteReader raw(record.bytes());
    raw.skip(setup_.layout.period_offset() + sizeof(uint32_t));
    if (const auto woken = absent_.find(raw.read<int32_t>()); woken != absent_.end() && !woken->second.runnable) {
      account(woken->second, origin.time);
      woken->second.runnable = true;
    }
    return true;
  }
  // It runs, so the record of its return was among those lost.
  if (const auto found = absent_.find(origin.tid); found != absent_.end() && found->second.in_doubt)
    absent_.erase(found);
  return false;
}

bool OffCpuStage::take_other(perfdata::Record record) {
  const Origin origin = setup_.layout.origin(record.bytes());
  switch (record.type()) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      if (const auto found = absent_.find(origin.tid); found != absent_.end()) {
        if (record.misc() & PERF_RECORD_MISC_SWITCH_OUT) {
          found->second.runnable = record.misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        } else {
          account(found->second, origin.time);
          absent_.erase(found);
        }
      }
      return !setup_.keep_switch_records;
    case PERF_RECORD_EXIT:
      // Its last switch is still to come, and it will never return from that.
      if (const auto task = perfdata::decode_task(record)) absent_.erase(task->tid), exited_.insert(task->tid);
      break;
    case PERF_RECORD_FORK:
      if (const auto task = perfdata::decode_task(record)) exited_.erase(task->tid);
      break;
    case PERF_RECORD_COMM:  // a thread that execs takes over the id of the main thread
      if (const auto comm = perfdata::decode_comm(record)) exited_.erase(comm->tid);
      break;
    case PERF_RECORD_LOST:
      for (auto& entry : absent_) entry.second.in_doubt = true;
  }
  return false;
}

Status OffCpuStage::write(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    now_ = std::max(now_, setup_.layout.origin(record.bytes()).time);
    if (!(record.type() == PERF_RECORD_SAMPLE ? take_sample(record) : take_other(record))) out_ += record.bytes();
  });
  return pass_on();
}

Status OffCpuStage::pass_on() {
  Status written = out_.empty() ? Status() : next_.write(out_);
  out_.clear();
  return written;
}

// A long absence is told a second at a time, so that a part of a recording has its share of it.
Status OffCpuStage::end_round() {
  for (auto& [tid, absence] : absent_)
    if (now_ >= absence.since + kNanosPerSecond) account(absence, now_);
  SONDE_TRY(pass_on());
  return next_.end_round();
}

Status OffCpuStage::finish() {
  for (auto& [tid, absence] : absent_) account(absence, std::max(now_, end_time_.load()));
  SONDE_TRY(pass_on());
  return next_.finish();
}

}  // namespace sonde::capture
