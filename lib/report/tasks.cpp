#include "sonde/report/tasks.h"

#include <sys/mman.h>

#include <map>
#include <set>

#include "sonde/base/escape.h"

namespace sonde::report {
namespace {

class TaskTree : public replay::Consumer {
 public:
  void on_sample(const replay::Sample& sample) override { note(sample.pid, sample.tid, sample.thread->name); }

  void on_record(perfdata::Record record, const replay::Sample& /*when*/) override {
    const uint32_t type = record.type();
    if (const auto comm = type == PERF_RECORD_COMM ? perfdata::decode_comm(record) : std::nullopt)
      note(comm->pid, comm->tid, comm->name);
    if (const auto task = type == PERF_RECORD_FORK ? perfdata::decode_task(record) : std::nullopt) fork(*task);
    if (type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2) return;
    if (const auto map = perfdata::decode_map(record); map && !map->kernel) add_map(*map);
  }

  void print(bool with_maps, Output& out) const {
    std::multimap<int32_t, int32_t> children;
    for (const auto& [tid, task] : tasks_)
      children.emplace(tasks_.contains(task.parent) ? task.parent : kNoParentTask, tid);
    out.print("# {:>8} {:>8} {:>8}  comm\n", "pid", "tid", "ppid");
    std::set<int32_t> printed;
    std::vector<std::pair<int32_t, size_t>> waiting;  // with their depths, the next one last
    const auto push_children = [&](int32_t parent, size_t depth) {
      const auto [first, last] = children.equal_range(parent);
      for (auto child = last; child != first;) waiting.emplace_back((--child)->second, depth);
    };
    // With ids that were used twice, some threads may be each other's ancestors. They come after the rest.
    for (auto task = tasks_.rbegin(); task != tasks_.rend(); ++task) waiting.emplace_back(task->first, 0);
    push_children(kNoParentTask, 0);
    while (!waiting.empty()) {
      const auto [tid, depth] = waiting.back();
      waiting.pop_back();
      if (!printed.insert(tid).second) continue;
      const Task& task = tasks_.at(tid);
      out.print("  {:8} {:8} {:8} |{:{}}{}\n", task.pid, tid, task.parent, "", std::min(depth, kDeepest),
                printable(task.name));
      if (with_maps) print_maps(task.pid, std::min(depth, kDeepest), out);
      push_children(tid, depth + 1);
    }
  }

 private:
  static constexpr int32_t kNoParentTask = -1;
  static constexpr size_t kDeepest = 256;

  struct Task {
    int32_t pid = 0, parent = kNoParentTask;
    std::string name;
  };
  struct Map {
    uint64_t end, offset, inode;
    std::string access, path;
  };
  using Maps = std::map<uint64_t, Map>;  // by start

  void note(int32_t pid, int32_t tid, std::string_view name) {
    if (tid < 0) return;
    Task& task = tasks_[tid];
    task.pid = pid;
    if (task.name != name) task.name = name;
  }

  void fork(const perfdata::TaskRecord& task) {
    if (task.tid < 0 || task.tid == task.parent_tid) return;
    const auto parent = tasks_.find(task.parent_tid);
    const std::string name = parent == tasks_.end() ? fmt::format(":{}", task.tid) : parent->second.name;
    tasks_[task.tid] = {task.pid, task.parent_tid, name};
    if (task.pid != task.parent_pid) maps_[task.pid] = Maps(maps_[task.parent_pid]);
  }

  // Splits the map that has this address, so that one starts there.
  static void cut_at(uint64_t address, Maps& maps) {
    const auto after = maps.lower_bound(address);
    if (after == maps.begin() || std::prev(after)->second.end <= address) return;
    auto& [start, first] = *std::prev(after);
    Map second = first;
    second.offset += address - start;
    first.end = address;
    maps.emplace(address, std::move(second));
  }

  void add_map(const perfdata::MapRecord& map) {
    const uint64_t end = map.start + std::min(map.length, UINT64_MAX - map.start);
    Maps& maps = maps_[map.pid];
    cut_at(map.start, maps);
    cut_at(end, maps);
    maps.erase(maps.lower_bound(map.start), maps.lower_bound(end));
    const std::string access = {map.protection & PROT_READ ? 'r' : '-', map.protection & PROT_WRITE ? 'w' : '-',
                                map.executable ? 'x' : '-', map.flags & MAP_SHARED ? 's' : 'p'};
    maps[map.start] = {end, map.file_offset, map.inode, access, std::string(map.path)};
  }

  void print_maps(int32_t pid, size_t depth, Output& out) const {
    constexpr size_t kMargin = 32;
    const auto maps = maps_.find(pid);
    if (maps == maps_.end()) return;
    for (const auto& [start, map] : maps->second)
      out.print("{:{}}{:x}-{:x} {} {:08x} {} {}\n", "", kMargin + depth, start, map.end, map.access, map.offset,
                map.inode, printable(map.path));
  }

  std::map<int32_t, Task> tasks_ = {{0, {.name = "swapper"}}};
  std::map<int32_t, Maps> maps_;  // by process
};

}  // namespace

Status print_tasks(replay::Recording& recording, bool with_maps, Output& out) {
  TaskTree tree;
  SONDE_TRY(recording.play(tree));
  tree.print(with_maps, out);
  return {};
}

std::string thread_counts_table(replay::Replay& replay) {
  if (replay.thread_counts().empty()) return "";
  const uint32_t events = replay.metadata().events.size();
  constexpr size_t kCountWidth = 12;
  const auto width = [&](uint32_t event) { return std::max(replay.event_name(event).size(), kCountWidth); };
  std::string text = fmt::format("# {:>7}  {:>7}", "PID", "TID");
  for (uint32_t event = 0; event < events; ++event)
    text += fmt::format("  {:>{}}", printable(replay.event_name(event)), width(event));
  for (const auto& [thread, counts] : replay.thread_counts()) {
    text += fmt::format("\n  {:7}  {:7}", thread.first, thread.second);
    for (uint32_t event = 0; event < events; ++event)
      text += fmt::format("  {:{}}", counts.contains(event) ? counts.at(event) : 0, width(event));
  }
  return text + '\n';
}

}  // namespace sonde::report
