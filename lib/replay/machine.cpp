#include "sonde/replay/machine.h"

#include <algorithm>

namespace sonde::replay {
namespace {

// A thread is still sampled for a moment after its EXIT record, so the last ones to go are remembered.
constexpr size_t kExitedThreadsKept = 4096;

}  // namespace

void AddressSpace::map(const MappedRange& range, uint32_t generation) {
  if (range.start >= range.end) return;
  if (ranges_.use_count() != 1)
    ranges_ =
        ranges_ ? std::make_shared<std::vector<MappedRange>>(*ranges_) : std::make_shared<std::vector<MappedRange>>();
  auto& ranges = *ranges_;
  const auto first = std::partition_point(ranges.begin(), ranges.end(), [&](auto& r) { return r.end <= range.start; });
  const auto last = std::partition_point(first, ranges.end(), [&](auto& r) { return r.start < range.end; });
  MappedRange pieces[3];
  size_t count = 0;
  if (first != last && first->start < range.start)
    pieces[count++] = {first->start, range.start, first->offset, first->object};
  pieces[count++] = range;
  if (first != last && last[-1].end > range.end)
    pieces[count++] = {range.end, last[-1].end, last[-1].offset + (range.end - last[-1].start), last[-1].object};
  ranges.insert(ranges.erase(first, last), pieces, pieces + count);
  generation_ = generation;
}

const MappedRange* AddressSpace::find(uint64_t address) const {
  if (!ranges_) return nullptr;
  const auto range = std::partition_point(ranges_->begin(), ranges_->end(), [&](auto& r) { return r.end <= address; });
  return range != ranges_->end() && range->start <= address ? &*range : nullptr;
}

Machine::Machine(const perfdata::Metadata& metadata, symbols::SearchOptions options)
    : objects_(metadata, std::move(options)) {}

CommId Machine::intern_comm(std::string_view name) {
  if (const auto found = comm_ids_.find(name); found != comm_ids_.end()) return found->second;
  const auto id = static_cast<CommId>(comms_.size());
  return comm_ids_[comms_.emplace_back(name)] = id;
}

Thread& Machine::thread(int32_t pid, int32_t tid) {
  if (const auto found = threads_.find(tid); found != threads_.end() && (found->second.pid != -1 || pid == -1))
    return found->second;
  auto space = pid == tid || pid == -1 ? std::make_shared<AddressSpace>() : thread(pid, pid).space;
  const auto [entry, added] = threads_.try_emplace(tid);
  if (added) entry->second = {pid, tid, intern_comm(tid == 0 ? "swapper" : fmt::format(":{}", tid)), tid == 0};
  entry->second.pid = pid;
  entry->second.space = std::move(space);
  return entry->second;
}

bool Machine::apply(perfdata::Record record) {
  switch (record.type()) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: {
      const auto mapping = perfdata::decode_map(record);
      // A guest's mappings would collide with the host's.
      if (mapping && (record.misc() & PERF_RECORD_MISC_CPUMODE_MASK) < PERF_RECORD_MISC_GUEST_KERNEL) map(*mapping);
      return mapping.has_value();
    }
    case PERF_RECORD_COMM: {
      const auto comm = perfdata::decode_comm(record);
      if (!comm) return false;
      // The old mappings stay after an exec: the rest of that system call is still sampled at an old address.
      Thread& renamed = thread(comm->pid, comm->tid);
      renamed.comm = intern_comm(comm->name);
      renamed.named = true;
      renamed.exited = false;
      return true;
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto task = perfdata::decode_task(record);
      if (task && record.type() == PERF_RECORD_FORK) fork(*task, record.misc() & PERF_RECORD_MISC_FORK_EXEC);
      if (task && record.type() == PERF_RECORD_EXIT) exit(*task);
      return task.has_value();
    }
    case PERF_RECORD_KSYMBOL:
      return apply_kernel_symbol(record);
    default:
      return true;
  }
}

void Machine::map(const perfdata::MapRecord& record) {
  symbols::Object* object = objects_.object_for(record);
  if (!object) return;
  const uint64_t end = record.start + std::min(record.length, UINT64_MAX - record.start);
  const bool by_address = record.kernel || object->kind() == symbols::ObjectKind::kJit;
  // Old kernels give the vdso its address as its offset.
  const uint64_t file_offset = object->kind() == symbols::ObjectKind::kVdso ? 0 : record.file_offset;
  const MappedRange range{record.start, end, by_address ? record.start : file_offset, object};
  if (record.kernel)
    map_kernel(range);
  else
    thread(record.pid, record.tid).space->map(range, ++last_generation_);
}

void Machine::map_kernel(const MappedRange& range) {
  if (range.object->kind() == symbols::ObjectKind::kModule) {
    modules_.push_back(range);
    return kernel_.map(range, ++last_generation_);
  }
  // A recorder that may not see kernel addresses gives an empty range. Old ones give one that covers the modules too.
  kernel_.map(range.end == 0 ? MappedRange{0, UINT64_MAX, 0, range.object} : range, ++last_generation_);
  for (const MappedRange& module : std::exchange(modules_, {})) kernel_.map(module, ++last_generation_);
}

bool Machine::apply_kernel_symbol(perfdata::Record record) {
  ByteReader body(record.body());
  const uint64_t start = body.u64(), size = body.u32();
  body.skip(2);
  const bool removed = body.u16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
  if (body.ok() && !removed)
    kernel_.map({start, start + size, start, objects_.kernel_program(until_nul(body.rest()), start, size)},
                ++last_generation_);
  return body.ok();
}

void Machine::fork(const perfdata::TaskRecord& task, bool synthesised) {
  const Thread parent = thread(task.parent_pid, task.parent_tid);
  if (task.tid == task.parent_tid) return;
  threads_.erase(task.tid);  // its id has been reused
  if (parent.named) threads_[task.tid] = {-1, task.tid, parent.comm, true, false, parent.space};
  Thread& child = thread(task.pid, task.tid);
  if (task.pid != task.parent_pid && task.pid == task.tid && !synthesised) *child.space = *parent.space;
}

void Machine::exit(const perfdata::TaskRecord& task) {
  const auto found = threads_.find(task.tid);
  if (found == threads_.end() || std::exchange(found->second.exited, true)) return;
  exited_.push_back(task.tid);
  if (exited_.size() > kExitedThreadsKept) forget_oldest_exited();
}

void Machine::forget_oldest_exited() {
  const auto found = threads_.find(exited_.front());
  exited_.pop_front();
  if (found == threads_.end() || !found->second.exited) return;
  // New threads find their process's mappings through its first thread, even after that one has gone.
  const Thread& old = found->second;
  if (old.pid == old.tid && old.space.use_count() > 1)
    exited_.push_back(old.tid);
  else
    threads_.erase(found);
}

}  // namespace sonde::replay
