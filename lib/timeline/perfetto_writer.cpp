#include <absl/container/flat_hash_set.h>

#include <set>

#include "sonde/timeline/fields.h"
#include "sonde/timeline/perfetto_ftrace.h"
#include "sonde/timeline/write.h"

namespace sonde::timeline {
namespace {

std::string kernel_release_packet(std::string_view release) {
  std::string chunk;
  {
    Packet packet(chunk, 0);
    Proto info = packet.message(packet::kSystemInfo), name(info, 1);
    add_text(name, 1, "Linux");
    add_text(name, 3, release);
  }
  return chunk;
}

// Perfetto reports the difference between the statistics at the start and at the end.
std::string loss_packets(const std::map<uint32_t, uint64_t>& lost) {
  std::string chunk;
  for (const uint32_t phase : {1, 2}) {
    Packet packet(chunk, 0);
    Proto stats = packet.message(packet::kFtraceStats);
    stats.add_uint32(1, phase);
    for (const auto& [cpu, count] : lost) {
      Proto of_cpu(stats, 2);
      of_cpu.add_uint64(1, cpu);
      of_cpu.add_uint64(3, phase == 2 ? count : 0);
    }
  }
  return chunk;
}

std::string clock_packet(uint64_t time) {
  constexpr uint32_t kBootTime = 6;
  std::string chunk;
  {
    Packet packet(chunk, 0);
    Proto snapshot = packet.message(packet::kClockSnapshot);
    snapshot.add_uint32(2, kBootTime);
    Proto clock(snapshot, 1);
    clock.add_uint32(1, kBootTime);
    clock.add_uint64(2, time);
  }
  return chunk;
}

}  // namespace

std::string process_tree_packet(uint64_t time, const std::vector<TaskEntry>& tasks) {
  std::string chunk;
  if (tasks.empty()) return chunk;
  {
    Packet packet(chunk, time);
    Proto tree = packet.message(packet::kProcessTree);
    for (const TaskEntry& task : tasks) {
      if (task.tid == task.tgid) {
        Proto process(tree, 1);
        process.add_int32(1, task.tid);
        if (task.parent >= 0) process.add_int32(2, task.parent);
        for (const std::string& word : task.command_line) process.add_string(3, word);
        if (task.uid >= 0) process.add_int32(5, task.uid);
      }
      Proto thread(tree, 2);
      thread.add_int32(1, task.tid);
      if (!task.name.empty()) thread.add_string(2, task.name);
      thread.add_int32(3, task.tgid);
    }
  }
  return chunk;
}

void write_perfetto(Trace& trace, Output& out) {
  // Text has lost the kernel's own numbers for task states.
  const bool kernel_is_known = !trace.kernel_release.empty() && !trace.has_text();
  if (kernel_is_known) out.write(kernel_release_packet(trace.kernel_release));
  FtraceEncoder encoder({.kernel_is_known = kernel_is_known}, [&out](const std::string& chunk) { out.write(chunk); });
  absl::flat_hash_set<int32_t> seen;
  std::map<uint32_t, uint64_t> lost;
  const Trace::Totals& totals = trace.for_each([&](const Event& event) {
    if (seen.empty()) out.write(clock_packet(event.time));
    seen.insert(event.tid);
    if (event.type->kind == EventType::Kind::kLoss) lost[event.cpu] += event.lost;
    encoder.add(event);
  });
  encoder.flush();

  std::set<int32_t> tids(seen.begin(), seen.end());
  for (const int32_t tid : seen) tids.insert(trace.task(tid).tgid);
  std::vector<TaskEntry> tasks;
  for (const int32_t tid : tids) {
    const Task& task = trace.task(tid);
    // A thread is named by its switches, but one that never switched is named only here, and that takes a process.
    if (tid != 0 && (task.tgid != 0 || !task.switched))
      tasks.push_back({tid, task.tgid ? task.tgid : tid, task.name, {task.name}});
  }
  out.write(process_tree_packet(totals.first_time, tasks));
  if (trace.lost_elsewhere != 0) lost[0] += trace.lost_elsewhere;
  if (!lost.empty()) out.write(loss_packets(lost));
}

}  // namespace sonde::timeline
