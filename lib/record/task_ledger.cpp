#include "sonde/record/task_ledger.h"

#include <algorithm>

#include "sonde/perfdata/runtime_frames.h"

namespace sonde::record {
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
    const uint64_t time = layout_.time_of(record);
    latest_ = std::max(latest_, time);
    if (perfdata::decode_runtime_function(record) || type == PERF_RECORD_CGROUP) definitions_ += record.bytes();
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM || type == PERF_RECORD_FORK ||
        type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL)
      recent_.push_back({time, std::string(record.bytes())});
  });
}

void TaskLedger::end_round() {
  std::stable_sort(recent_.begin(), recent_.end(), [](const Timed& a, const Timed& b) { return a.time < b.time; });
  auto next = recent_.begin();
  for (; next != recent_.end() && next->time <= latest_of_last_round_; ++next) apply(std::move(next->record));
  recent_.erase(recent_.begin(), next);
  latest_of_last_round_ = latest_;
}

void TaskLedger::apply(std::string bytes) {
  layout_.set_time(bytes.data(), 0);
  const perfdata::Record record{bytes.data()};
  switch (record.type()) {
    case PERF_RECORD_KSYMBOL:
      if (const auto symbol = perfdata::decode_kernel_symbol(record)) {
        symbols_.erase(symbol->start);
        if (!symbol->removed) symbols_.emplace(symbol->start, bytes);
      }
      break;
    case PERF_RECORD_COMM:
      if (const auto comm = perfdata::decode_comm(record)) apply_name(*comm, bytes);
      break;
    case PERF_RECORD_FORK:
      if (const auto task = perfdata::decode_task(record)) apply_fork(*task);
      break;
    case PERF_RECORD_EXIT:
      if (const auto task = perfdata::decode_task(record)) apply_exit(*task);
      break;
    default:
      if (const auto map = perfdata::decode_map(record)) apply_map(*map, bytes);
  }
}

void TaskLedger::apply_name(const perfdata::CommRecord& comm, std::string record) {
  Process& process = processes_[comm.pid];
  if (perfdata::Record{record.data()}.misc() & PERF_RECORD_MISC_COMM_EXEC) process = {};
  perfdata::set_misc(record.data(), 0);  // in a summary it is a name, and no exec
  process.names[comm.tid] = std::move(record);
}

void TaskLedger::apply_map(const perfdata::MapRecord& map, const std::string& record) {
  std::vector<Map>& maps = processes_[map.pid].maps;
  const uint64_t end = map.start + map.length;
  std::erase_if(maps, [&](const Map& old) { return old.start >= map.start && old.end <= end; });
  maps.push_back({map.start, end, map.kernel ? record : for_thread(record, map.pid, map.pid)});
}

void TaskLedger::apply_exit(const perfdata::TaskRecord& task) {
  const auto process = processes_.find(task.pid);
  if (process == processes_.end()) return;
  process->second.names.erase(task.tid);
  if (process->second.names.empty()) processes_.erase(process);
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
  std::string records = definitions_;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [tid, name] : process.names) records += name;
    for (const Map& map : process.maps) records += map.record;
  }
  for (const auto& [address, symbol] : symbols_) records += symbol;
  for (const Timed& timed : recent_) records += timed.record;
  return records;
}

}  // namespace sonde::record
