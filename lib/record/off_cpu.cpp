#include "sonde/record/off_cpu.h"

#include "sonde/base/text.h"

namespace sonde::record {
namespace {

constexpr uint16_t kWaitsForCpu = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
// Far longer than a thread takes from its EXIT record to its last switch, even with much memory to free.
constexpr uint64_t kExitRemembered = 60 * kNanosPerSecond;

}  // namespace

OffCpuStage::OffCpuStage(capture::RecordSink& next, const Setup& setup)
    : Stage(next),
      setup_(setup),
      switch_ids_(setup.switch_ids.begin(), setup.switch_ids.end()),
      wakeup_ids_(setup.wakeup_ids.begin(), setup.wakeup_ids.end()) {}

void OffCpuStage::account(Absence& absence, uint64_t until) {
  if (until <= absence.since) return;
  char* const sample = absence.sample.data();
  uint16_t misc = perfdata::Record{sample}.misc() & ~kWaitsForCpu;
  if (absence.runnable) misc |= kWaitsForCpu;
  perfdata::set_misc(sample, misc);
  setup_.layout.set_period(sample, until - absence.since);
  setup_.layout.set_time(sample, until);
  out_ += absence.sample;
  absence.since = until;
}

void OffCpuStage::take_departure(perfdata::Record record, const perfdata::Origin& origin) {
  if (origin.tid <= 0 || exited_.contains(origin.tid)) return;
  perfdata::Sample sample;
  const bool is_made_up = setup_.layout.decode(record, sample) && sample.period == 0;
  if (is_made_up && absent_.contains(origin.tid)) return;
  absent_[origin.tid] = {std::string(record.bytes()), origin.time};
}

void OffCpuStage::take_wakeup(perfdata::Record record, uint64_t time) {
  perfdata::Sample sample;
  if (!setup_.wakeup_layout->decode(record, sample)) return;
  const auto woken = absent_.find(ByteReader(sample.raw).read<int32_t>());
  if (woken == absent_.end() || woken->second.runnable) return;
  account(woken->second, time);
  woken->second.runnable = true;
}

void OffCpuStage::take_switch(perfdata::Record record, const perfdata::Origin& origin) {
  const auto found = absent_.find(origin.tid);
  if (found == absent_.end()) return;
  Absence& absence = found->second;
  if (!(record.misc() & PERF_RECORD_MISC_SWITCH_OUT)) {
    account(absence, origin.time);
    absent_.erase(found);
  } else if (absence.switched_out) {
    absent_.erase(found);  // it has run since, so both its return and its next sample were lost
  } else {
    absence.switched_out = true;
    absence.runnable = record.misc() & kWaitsForCpu;
  }
}

bool OffCpuStage::take_sample(perfdata::Record record, const perfdata::Origin& origin) {
  if (switch_ids_.contains(origin.id)) {
    take_departure(record, origin);
    return true;
  }
  if (wakeup_ids_.contains(origin.id)) {
    take_wakeup(record, origin.time);
    return true;
  }
  // It runs, so the record of its return was among those lost.
  if (const auto found = absent_.find(origin.tid); found != absent_.end() && found->second.in_doubt)
    absent_.erase(found);
  return false;
}

bool OffCpuStage::take_other(perfdata::Record record, const perfdata::Origin& origin) {
  switch (record.type()) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      take_switch(record, origin);
      return !setup_.keep_switch_records;
    case PERF_RECORD_EXIT:
      // Its last switch is still to come, and it will never return from that.
      if (const auto task = perfdata::decode_task(record)) {
        absent_.erase(task->tid);
        exited_[task->tid] = origin.time;
      }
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
    const perfdata::Origin origin = setup_.layout.origin(record);
    now_ = std::max(now_, origin.time);
    const bool used_up = record.type() == PERF_RECORD_SAMPLE ? take_sample(record, origin) : take_other(record, origin);
    if (!used_up) out_ += record.bytes();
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
  absl::erase_if(exited_, [&](const auto& entry) { return now_ > entry.second + kExitRemembered; });
  SONDE_TRY(pass_on());
  return next_.end_round();
}

Status OffCpuStage::finish() {
  for (auto& [tid, absence] : absent_) account(absence, std::max(now_, end_time_.load()));
  SONDE_TRY(pass_on());
  return next_.finish();
}

}  // namespace sonde::record
