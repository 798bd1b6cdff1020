#include "sonde/perfetto/trace_writer.h"

#include <absl/container/flat_hash_set.h>

#include <set>

#include "sonde/perfetto/ftrace_encoder.h"
#include "sonde/timeline/opening_state.h"

namespace sonde::perfetto {
namespace {

using LossesByCpu = std::map<uint32_t, uint64_t>;

std::string kernel_release_packet(std::string_view release) {
  return single_packet<proto::SystemInfo>(kNoTime, proto::TracePacket::kSystemInfo, [&](auto& info) {
    Builder<proto::Utsname> name(info, proto::SystemInfo::kUtsname);
    add_text(name, proto::Utsname::kSystem, "Linux");
    add_text(name, proto::Utsname::kRelease, release);
  });
}

// Perfetto reports the difference between the statistics at the start and at the end.
std::string loss_packet(proto::FtracePhase phase, const LossesByCpu& lost) {
  return single_packet<proto::FtraceStats>(kNoTime, proto::TracePacket::kFtraceStats, [&](auto& stats) {
    stats.add_uint32(proto::FtraceStats::kPhase, phase);
    for (const auto& [cpu, count] : lost) {
      Builder<proto::FtraceCpuStats> of_cpu(stats, proto::FtraceStats::kCpuStats);
      of_cpu.add_uint64(proto::FtraceCpuStats::kCpu, cpu);
      of_cpu.add_uint64(proto::FtraceCpuStats::kOverrun, phase == proto::kEndOfTrace ? count : 0);
    }
  });
}

// The threads that had events, and the leaders of their processes.
std::vector<TaskEntry> tasks_to_name(timeline::Trace& trace, const absl::flat_hash_set<int32_t>& threads) {
  std::set<int32_t> tids(threads.begin(), threads.end());
  for (const int32_t tid : threads) tids.insert(trace.task(tid).tgid);
  std::vector<TaskEntry> tasks;
  for (const int32_t tid : tids) {
    const timeline::Task& task = trace.task(tid);
    // A thread is named by its switches, but one that never switched is named only here, and that takes a process.
    if (tid != 0 && (task.tgid != 0 || !task.switched))
      tasks.push_back({tid, task.tgid ? task.tgid : tid, task.name, {task.name}});
  }
  return tasks;
}

}  // namespace

void write_trace(timeline::Trace& trace, Output& out) {
  // Text has lost the kernel's own numbers for task states.
  const bool kernel_is_known = !trace.kernel_release.empty() && !trace.has_text();
  if (kernel_is_known) out.write(kernel_release_packet(trace.kernel_release));
  const auto write = [&out](const std::string& chunk) { out.write(chunk); };
  FtraceEncoder encoder({.kernel_is_known = kernel_is_known}, write);
  // Perfetto sorts what it reads, so these may follow the rest, in bundles of their own.
  FtraceEncoder openings({.kernel_is_known = kernel_is_known}, write);
  absl::flat_hash_set<int32_t> threads;
  LossesByCpu lost;
  const auto encode = [&](const timeline::Event& event) {
    if (threads.empty()) out.write(clock_packet(kNoTime, {{proto::kBootTime, event.time}}));
    threads.insert(event.tid);
    if (event.type->kind == timeline::EventType::Kind::kLoss) lost[event.cpu] += event.lost;
    encoder.add(event);
  };
  const timeline::Trace::Totals& totals =
      timeline::for_each_with_state(trace, encode, [&](const timeline::Event& event) { openings.add(event); });
  encoder.flush();
  openings.flush();

  out.write(process_tree_packet(totals.first_time, tasks_to_name(trace, threads)));
  if (trace.lost_elsewhere != 0) lost[0] += trace.lost_elsewhere;
  if (lost.empty()) return;
  out.write(loss_packet(proto::kStartOfTrace, lost));
  out.write(loss_packet(proto::kEndOfTrace, lost));
}

void SampleWriter::begin_recording(replay::Replay& replay, bool inlined, Write write) {
  replay_ = &replay;
  inlined_ = inlined;
  write_ = std::move(write);
}

void SampleWriter::add(const replay::Sample& sample) {
  auto encoder = encoders_.find(sample.event);
  if (encoder == encoders_.end()) {
    SampleEncoding encoding{
        .sequence_id = next_sequence_id_, .counter_name = replay_->event_name(sample.event), .inlined = inlined_};
    ++next_sequence_id_;
    encoder = encoders_.try_emplace(sample.event, *replay_, std::move(encoding), write_).first;
  }
  encoder->second.add(sample);
}

// The kernel does not say which event lost them.
void SampleWriter::add_loss(const replay::Sample& when, uint64_t count) {
  if (!encoders_.empty()) encoders_.begin()->second.add_loss(when, count);
}

void SampleWriter::end_recording() {
  for (auto& [event, encoder] : encoders_) encoder.flush();
  encoders_.clear();
}

}  // namespace sonde::perfetto
