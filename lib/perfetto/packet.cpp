#include "sonde/perfetto/packet.h"

namespace sonde::perfetto {
namespace {

void add_process(Builder<proto::ProcessTree>& tree, const TaskEntry& task) {
  Builder<proto::Process> process(tree, proto::ProcessTree::kProcesses);
  process.add_int32(proto::Process::kPid, task.tid);
  if (task.parent >= 0) process.add_int32(proto::Process::kParent, task.parent);
  for (const std::string& word : task.command_line) process.add_string(proto::Process::kCommandLine, word);
  if (task.uid >= 0) process.add_int32(proto::Process::kUid, task.uid);
}

void add_thread(Builder<proto::ProcessTree>& tree, const TaskEntry& task) {
  Builder<proto::Thread> thread(tree, proto::ProcessTree::kThreads);
  thread.add_int32(proto::Thread::kTid, task.tid);
  if (!task.name.empty()) thread.add_string(proto::Thread::kName, task.name);
  thread.add_int32(proto::Thread::kTgid, task.tgid);
}

}  // namespace

void add_interned_string(Builder<proto::InternedData>& interned, proto::InternedData field, uint64_t id,
                         std::string_view text) {
  Builder<proto::InternedString> entry(interned, field);
  entry.add_uint64(proto::InternedString::kId, id);
  add_text(entry, proto::InternedString::kText, text);
}

std::string process_tree_packet(uint64_t time, const std::vector<TaskEntry>& tasks) {
  if (tasks.empty()) return "";
  return single_packet<proto::ProcessTree>(time, proto::TracePacket::kProcessTree, [&](auto& tree) {
    for (const TaskEntry& task : tasks) {
      if (task.tid == task.tgid) add_process(tree, task);
      add_thread(tree, task);
    }
  });
}

std::string clock_packet(uint64_t time, const std::vector<ClockReading>& readings) {
  return single_packet<proto::ClockSnapshot>(time, proto::TracePacket::kClockSnapshot, [&](auto& snapshot) {
    snapshot.add_uint32(proto::ClockSnapshot::kPrimaryClock, proto::kBootTime);
    for (const ClockReading& reading : readings) {
      Builder<proto::Clock> clock(snapshot, proto::ClockSnapshot::kClocks);
      clock.add_uint32(proto::Clock::kId, reading.clock);
      clock.add_uint64(proto::Clock::kTimestamp, reading.nanos);
    }
  });
}

}  // namespace sonde::perfetto
