#include "sonde/capture/task_ledger.h"

#include <algorithm>

namespace sonde::capture {
namespace {

// COMM, MMAP and MMAP2 records all start with the ids of their task.
std::string for_thread(std::string record, int32_t pid, int32_t tid) {
  const int32_t ids[] = {pid, tid};
  if (!record.empty()) record.replace(sizeof(perf_event_header), sizeof ids, bytes_of(ids));
  return record;
}

}  // namespace

void TaskLedger::observe(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    const uint32_t type = record.type();
    const uint64_t time = layout_.origin(record.bytes()).time;
    latest_ = std::max(latest_, time);
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM || type == PERF_RECORD_FORK ||
        type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL)
      recent_.push_back({time, std::string(record.bytes())});
  });
}

void TaskLedger::end_round() {
  std::stable_sort(recent_.begin(), recent_.end(), [](const Timed& a, const Timed& b) { return a.time < b.time; });
  auto next = recent_.begin();
  for (; next != recent_.end() && next->time <= settled_next_; ++next) apply(std::move(next->record));
  recent_.erase(recent_.begin(), next);
  settled_next_ = latest_;
}

void TaskLedger::apply(std::string bytes) {
  layout_.set_time(bytes, 0);
  const perfdata::Record record{bytes.data()};
  const uint32_t type = record.type();
  if (type == PERF_RECORD_KSYMBOL) {
    const auto address = load<uint64_t>(record.data + 8);
    if (load<uint16_t>(record.data + 22) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
      symbols_.erase(address);
    else
      symbols_[address] = bytes;
  } else if (type == PERF_RECORD_COMM) {
    const auto comm = perfdata::decode_comm(record);
    if (!comm) return;
    Process& process = processes_[comm->pid];
    if (record.misc() & PERF_RECORD_MISC_COMM_EXEC) process = {};
    process.names[comm->tid] = bytes;
    process.names[comm->tid].replace(offsetof(perf_event_header, misc), 2, 2, '\0');
  } else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
    const auto task = perfdata::decode_task(record);
    if (!task) return;
    if (type == PERF_RECORD_FORK) return apply_fork(*task);
    processes_[task->pid].names.erase(task->tid);
    if (processes_[task->pid].names.empty()) processes_.erase(task->pid);
  } else if (const auto map = perfdata::decode_map(record)) {
    std::vector<Map>& maps = processes_[map->pid].maps;
    const uint64_t end = map->start + map->length;
    std::erase_if(maps, [&](const Map& old) { return old.start >= map->start && old.end <= end; });
    maps.push_back({map->start, end, map->kernel ? bytes : for_thread(bytes, map->pid, map->pid)});
  }
}

void TaskLedger::apply_fork(const perfdata::TaskRecord& task) {
  const auto parent = processes_.find(task.parent_pid);
  if (parent == processes_.end()) return;
  const auto parent_name = parent->second.names.find(task.parent_tid);
  const std::string name = parent_name == parent->second.names.end() ? "" : parent_name->second;
  Process& process = processes_[task.pid];
  if (task.pid != task.parent_pid) {
    process = {{}, parent->second.maps};
    for (Map& map : process.maps) map.record = for_thread(std::move(map.record), task.pid, task.pid);
  }
  process.names[task.tid] = for_thread(name, task.pid, task.tid);
}

std::string TaskLedger::summary() const {
  std::string records;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [tid, name] : process.names) records += name;
    for (const Map& map : process.maps) records += map.record;
  }
  for (const auto& [address, symbol] : symbols_) records += symbol;
  for (const Timed& timed : recent_) records += timed.record;
  return records;
}

}  // namespace sonde::capture
